import { formatDuration, formatPercent } from "../../format/units";

export function formatShare(ns: number, wholeNs: number): string {
  return formatPercent(wholeNs > 0 ? Math.min(100, (ns / wholeNs) * 100) : 0);
}

/** The difference from a baseline, with its sign and its colour. */
export function Change({ ns, baselineNs }: { ns: number; baselineNs: number }) {
  const changeNs = Math.round(ns - baselineNs);
  if (changeNs === 0) return "0";
  return (
    <span style={{ color: changeNs > 0 ? "var(--color-slower)" : "var(--color-faster)" }}>
      {changeNs > 0 ? "+" : "−"}
      {formatDuration(Math.abs(changeNs))}
    </span>
  );
}
