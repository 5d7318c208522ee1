import { formatBytes } from "../format/units";
import type { MemoryDifference } from "../gen/warpline/v1/comparison_pb";
import { formatPercentChange, type Direction } from "./differences";

const sizeOf = (bytes: bigint) => (bytes < 0n ? -bytes : bytes);

/** More memory has the colour of more time. */
export function directionOfGrowth({ changeBytes, noiseBytes }: MemoryDifference): Direction {
  if (sizeOf(changeBytes) <= noiseBytes) return "noise";
  return changeBytes > 0n ? "slower" : "faster";
}

export function formatBytesChange(bytes: bigint): string {
  return (bytes > 0n ? "+" : bytes < 0n ? "−" : "") + formatBytes(sizeOf(bytes));
}

/** "+9.5%", or the word for a change that has no percentage. */
export function describeGrowth({ changeBytes, newBytes, changePercent }: MemoryDifference): string {
  if (changeBytes === 0n) return "unchanged";
  if (changePercent === undefined) return "appeared";
  return newBytes === 0n ? "vanished" : formatPercentChange(changePercent);
}

/** The change in bytes, and how it stands to the runs' own differences. Empty if there is none. */
export function explainGrowth(peak: MemoryDifference): string {
  if (peak.changeBytes === 0n) return "";
  const change = formatBytesChange(peak.changeBytes);
  if (peak.noiseBytes === 0n) return change;
  const where = directionOfGrowth(peak) === "noise" ? "within" : "beyond";
  return `${change}, ${where} the noise of ${formatBytes(peak.noiseBytes)}`;
}
