/** A name of this length fits a table's column and is left alone. */
const COMFORTABLE_LENGTH = 56;
const MAX_LENGTH = 160;

/** Drops parameter lists and casts. A name whose parentheses do not balance is kept. */
function dropParentheses(name: string): string {
  let kept = "";
  let depth = 0;
  for (const character of name) {
    if (character === "(") depth++;
    else if (character !== ")") kept += depth === 0 ? character : "";
    else if (--depth < 0) return name;
  }
  return depth === 0 ? kept : name;
}

// In order of how little they lose. Template arguments stay, because they are all that tells
// apart the many instances of a kernel such as PyTorch's `vectorized_elementwise_kernel`.
const STEPS: ((name: string) => string)[] = [
  (name) =>
    name
      .replace(/^void /, "")
      .replace(/(\(anonymous namespace\)|<unnamed>)::/g, "")
      .replace(/> (?=>)/g, ">"),
  (name) => dropParentheses(name).replace(/::(\{lambda#\d+\}|operator\b( const)?)/g, ""),
  (name) => name.replace(/^std::enable_if<.*?>::type /, ""),
  (name) => name.replace(/\b\w+::/g, "").replace(/ (?=>)/g, ""),
];

/** A C++ name cut down to what identifies it at a glance. */
export function shortenSymbol(name: string): string {
  let short = name;
  for (const step of STEPS) {
    if (short.length <= COMFORTABLE_LENGTH) break;
    short = step(short).trim() || short;
  }
  return short.length > MAX_LENGTH ? `${short.slice(0, MAX_LENGTH - 1)}…` : short;
}

/** For a name that may as well be a range's, whose parentheses say what it is. */
export function shortenIfSymbol(name: string): string {
  const isSymbol = /^(void |\(anonymous namespace\)::|\w+(::\w+)*<|\w+(::\w+)+\(|\w+\(.*\*)/.test(
    name,
  );
  return isSymbol ? shortenSymbol(name) : name;
}
