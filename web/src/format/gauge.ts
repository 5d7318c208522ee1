import { formatBytes, formatPercent } from "./units";

/** A reading of a GPU's metric, in the unit that its gauge names. */
export function formatReading(value: number, unit: string): string {
  if (unit === "%") return formatPercent(value);
  if (unit === "B" || unit === "B/s") return formatBytes(value) + unit.slice(1);
  if (unit === "Hz") return `${Math.round(value / 1e6)} MHz`;
  return `${Math.round(value)} ${unit}`;
}
