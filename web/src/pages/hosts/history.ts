// A host's history, arranged for charts.
import type { GpuHistory, HostHistory, Series } from "../../gen/warpline/v1/live_pb";

export interface Span {
  label: string;
  seconds: number;
}

const SPANS: Span[] = [
  { label: "5 min", seconds: 300 },
  { label: "30 min", seconds: 1800 },
  { label: "6 h", seconds: 6 * 3600 },
  { label: "24 h", seconds: 24 * 3600 },
  { label: "7 d", seconds: 7 * 24 * 3600 },
  { label: "90 d", seconds: 90 * 24 * 3600 },
];

/** Up to the first that shows all that is kept, which is then "All" unless it fits exactly. */
export function spansWithin(keptNs: bigint): Span[] {
  const kept = Number(keptNs) / 1e9;
  const spans = SPANS.slice(0, SPANS.findIndex(({ seconds }) => seconds >= kept) + 1 || undefined);
  return spans.map((span) => (span.seconds > kept ? { ...span, label: "All" } : span));
}

export function spanOf(parameter: string | null): Span {
  return SPANS.find(({ seconds }) => String(seconds) === parameter) ?? SPANS[0]!;
}

export interface Panel {
  title: string;
  unit: string;
  series: Series[];
}

const GROUPS: [RegExp, string][] = [
  [/_active$|^sm_occupancy$/, "Activity"],
  [/^dram_/, "DRAM"],
  [/^pcie_/, "PCIe"],
  [/^nvlink_/, "NVLink"],
  [/_clock$/, "Clocks"],
  [/^throttle_/, "Throttling"],
];

/** Gauges that belong together share a chart, and any other gets its own. */
export function panelsOf(gpu: GpuHistory): Panel[] {
  const panels: Panel[] = [];
  for (const series of gpu.series) {
    const { key = "", unit = "" } = series.gauge ?? {};
    const title = GROUPS.find(([pattern]) => pattern.test(key))?.[1] ?? series.title;
    const panel = panels.find((one) => one.title === title && one.unit === unit);
    if (panel) panel.series.push(series);
    else panels.push({ title, unit, series: [series] });
  }
  return panels;
}

export type Row = { ms: number } & Record<string, number | [number, number] | null>;

/** `meanN` and `rangeN` are of the Nth series, and null in a gap. */
export function rowsOf(history: HostHistory, series: Series[]): Row[] {
  return (series[0]?.mean ?? []).map((_, point) => {
    const row: Row = {
      ms: Number((history.startUnixNs + BigInt(point) * history.stepNs) / 1_000_000n),
    };
    for (const [n, { mean, min, max }] of series.entries()) {
      const known = Number.isFinite(mean[point]);
      row[`mean${n}`] = known ? mean[point]! : null;
      row[`range${n}`] = known ? [min[point]!, max[point]!] : null;
    }
    return row;
  });
}

/** The top of a chart: the gauges' limit, except for rates, which mostly stay far below theirs. */
export function ceilingOf({ unit, series }: Panel): number {
  const seen = series.flatMap(({ max }) => max.filter(Number.isFinite));
  if (unit === "%") return 100;
  if (unit === "B/s") return 2 ** Math.ceil(Math.log2(Math.max(2 ** 20, ...seen)));
  const limit = Math.max(...series.map(({ gauge }) => gauge?.limit ?? 0));
  return Math.max(limit || 100, ...seen);
}

/** Undefined unless one of the last points has a reading; the very last may not have one yet. */
export function latestOf(series?: Series): number | undefined {
  return series?.mean.slice(-3).findLast(Number.isFinite);
}
