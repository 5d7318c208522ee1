import { formatBytes, formatCount, formatDuration, formatPercent } from "../format/units";
import { FigureUnit } from "../gen/warpline/v1/kernels_pb";
import { formatPercentChange } from "./differences";

export const UNAVAILABLE = "unavailable";

const significant = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** Rates are in powers of 1,000, as data sheets give them. */
export function formatRate(value: number, unit: string): string {
  const prefixes = ["", "k", "M", "G", "T", "P"];
  const found = prefixes.findIndex((_, power) => Math.abs(value) / 1000 ** power < 999.5);
  const power = found < 0 ? prefixes.length - 1 : found;
  return `${significant.format(value / 1000 ** power)} ${prefixes[power]}${unit}`;
}

/** Never rounds something to nothing. */
export function formatNumber(value: number): string {
  if (value !== 0 && Math.abs(value) < 1e-4) return value.toExponential(1);
  return Math.abs(value) < 100 ? significant.format(value) : formatCount(Math.round(value));
}

export function isKnown(value: number | undefined): value is number {
  return value !== undefined && Number.isFinite(value);
}

export function formatValue(value: number | undefined, unit: FigureUnit): string {
  if (!isKnown(value)) return UNAVAILABLE;
  switch (unit) {
    case FigureUnit.PERCENT:
      return formatPercent(value);
    case FigureUnit.NANOSECONDS:
      return formatDuration(value);
    case FigureUnit.BYTES:
      return formatBytes(value);
    case FigureUnit.BYTES_PER_SECOND:
      return formatRate(value, "B/s");
    case FigureUnit.HERTZ:
      return formatRate(value, "Hz");
    case FigureUnit.FLOPS:
      return formatRate(value, "FLOP/s");
    default:
      return formatNumber(value);
  }
}

/** A percentage changes by points, and all else by a share of the baseline. Empty without both. */
export function formatDelta(
  value: number | undefined,
  baseline: number | undefined,
  unit: FigureUnit,
): string {
  if (!isKnown(value) || !isKnown(baseline)) return "";
  if (value === baseline) return "same";
  if (unit === FigureUnit.PERCENT) return formatPercentChange(value - baseline).replace("%", " pt");
  if (baseline === 0) return "from 0";
  const ratio = value / baseline;
  if (ratio >= 10) return `×${formatNumber(ratio)}`;
  if (ratio > 0 && ratio <= 0.1) return `÷${formatNumber(1 / ratio)}`;
  return formatPercentChange(((value - baseline) / Math.abs(baseline)) * 100);
}
