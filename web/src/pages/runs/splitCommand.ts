export interface SplitCommand {
  words: string[];
  /** Why the line cannot be split. */
  error?: string;
  /** Characters that a shell would have acted on, and that the program gets as they are. */
  shellSyntax: string[];
}

const OPERATORS = "|&;<>()*?~#";
const EXPANSIONS = "$`";

/** Splits a line by a POSIX shell's quoting rules. Nothing is expanded. */
export function splitCommand(line: string): SplitCommand {
  const words: string[] = [];
  const syntax = new Set<string>();
  let word: string | undefined;
  let quote = "";
  let error: string | undefined;
  const add = (text: string) => (word = (word ?? "") + text);

  for (let i = 0; i < line.length; i++) {
    const character = line.charAt(i);
    if (character === quote) {
      quote = "";
    } else if (quote === "'") {
      add(character);
    } else if (character === "\\") {
      const next = line.charAt(++i);
      if (next === "") error = "The command ends with a backslash.";
      else if (next !== "\n") add(quote && !'$`"\\'.includes(next) ? `\\${next}` : next);
    } else if (!quote && "'\"".includes(character)) {
      quote = character;
      add("");
    } else if (!quote && " \t\r\n".includes(character)) {
      if (word !== undefined) words.push(word);
      word = undefined;
    } else {
      if (EXPANSIONS.includes(character) || (!quote && OPERATORS.includes(character))) {
        syntax.add(character);
      }
      add(character);
    }
  }
  if (word !== undefined) words.push(word);
  if (quote) error = `The quote ${quote} is not closed.`;
  return { words, error, shellSyntax: [...syntax] };
}
