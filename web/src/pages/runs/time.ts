const UNITS = new Map([
  ["h", 3600e9],
  ["m", 60e9],
  ["min", 60e9],
  ["s", 1e9],
  ["", 1e9],
  ["ms", 1e6],
  ["us", 1e3],
  ["ns", 1],
]);
const LONGEST_NS = 365 * 24 * 3600e9;

/** As the command line reads it. Empty is 0, and undefined means that it is no time. */
export function parseTime(text: string): bigint | undefined {
  if (text.trim() === "") return 0n;
  const [, number, unit = ""] = /^(\d+\.?\d*|\.\d+) *([a-z]*)$/.exec(text.trim()) ?? [];
  const ns = Number(number) * (UNITS.get(unit) ?? NaN);
  return ns <= LONGEST_NS ? BigInt(Math.round(ns)) : undefined;
}

/** Exactly, in the largest unit that divides it. */
export function timeText(ns: bigint): string {
  if (ns === 0n) return "";
  const [unit, size] = [...UNITS].find(([, size]) => ns % BigInt(size) === 0n) ?? ["ns", 1];
  return `${ns / BigInt(size)}${unit}`;
}
