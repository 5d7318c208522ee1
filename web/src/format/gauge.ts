import { formatBytes, formatCount, formatPercent } from "./units";

/** A reading of a GPU's metric, in the unit that its gauge names. */
export function formatReading(value: number, unit: string): string {
  switch (unit) {
    case "%":
      return formatPercent(value);
    case "B":
      return formatBytes(value);
    case "B/s":
      return `${formatBytes(value)}/s`;
    case "Hz":
      return `${formatCount(Math.round(value / 1e6))} MHz`;
    default:
      return `${formatCount(Math.round(value * 10) / 10)} ${unit}`.trim();
  }
}
