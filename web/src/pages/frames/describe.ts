// Frames and their costs in words and figures.
import type { Figure } from "../../components/FigureRow";
import { countOf, formatCount, formatDuration, formatPercent } from "../../format/units";
import {
  FrameLimit,
  type FrameSeries,
  type FrameStatistics,
  type GpuCost,
} from "../../gen/warpline/v1/frames_pb";
import { splitVerdict } from "../../model/gpuTime";

export function formatRate(fps: number): string {
  return `${fps >= 99.95 ? formatCount(Math.round(fps)) : fps.toPrecision(3)} fps`;
}

const compact = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

/** A mean count: "0.25", "1,024", "2.07M". */
export function formatMean(count: number): string {
  return count >= 100 && count < 99_999.5 ? formatCount(Math.round(count)) : compact.format(count);
}

/** The verdict's first sentence names the limit. Without one, the rate leads. */
export function verdictOf({ limit, verdict, count, averageFps }: FrameStatistics) {
  if (limit === FrameLimit.UNSPECIFIED) {
    const heading = formatRate(averageFps) + (count === 1n ? "" : " on average");
    return { heading, reason: verdict };
  }
  const [first, reason] = splitVerdict(verdict);
  return { heading: first.replace(/\.$/, ""), reason };
}

export function figuresOf(s: FrameStatistics): Figure[] {
  if (s.count === 1n) return [["Frame time", formatDuration(s.meanNs), "of the one frame"]];
  return [
    ["Average", formatRate(s.averageFps), `${formatDuration(s.meanNs)} a frame`],
    ["1% low", formatRate(s.low1Fps), "slowest hundredth"],
    ["0.1% low", formatRate(s.low01Fps), "slowest thousandth"],
    ["Median", formatDuration(s.medianNs), "frame time"],
    ["P95", formatDuration(s.p95Ns), "frame time"],
    ["P99", formatDuration(s.p99Ns), `the longest: ${formatDuration(s.maxNs)}`],
    ["Hitches", formatCount(s.hitchCount), `in ${countOf(s.count, "frame")}`],
  ];
}

export function describeSeries({ title, process, pid, rank, frameCount }: FrameSeries): string {
  const owner = [rank !== undefined && `rank ${rank}`, process, pid > 0 && `(${pid})`];
  const place = [owner.filter(Boolean).join(" "), title].filter(Boolean).join(", ");
  return `${place}: ${countOf(frameCount, "frame")}`;
}

const COUNTERS = [
  { key: "draws", title: "Draws" },
  { key: "vertices", title: "Vertices" },
  { key: "primitives", title: "Primitives" },
  { key: "fragments", title: "Fragments" },
  { key: "invocations", title: "Invocations" },
] as const;

/** Those that some row has counted any of. */
export function countersOf(costs: readonly GpuCost[]) {
  return COUNTERS.filter(({ key }) => costs.some((cost) => cost[key]));
}

/** Means for one of `frameCount` frames or, without frames, sums. */
export function costFigures(cost: GpuCost, frameCount: number): Figure[] {
  const [divisor, per] = frameCount > 1 ? [frameCount, "a frame"] : [1, "in all"];
  const share = `${formatPercent(cost.percent)} of all`;
  return [
    ["GPU time", formatDuration(Number(cost.totalNs) / divisor), `${per}, ${share}`],
    ...countersOf([cost]).map(({ key, title }): Figure => [
      title,
      formatMean(Number(cost[key]) / divisor),
      per,
    ]),
  ];
}

export interface CostRow {
  cost: GpuCost;
  /** Without the part that the rows above it give. */
  name: string;
  depth: number;
}

/** Puts each label under the nearest one whose path leads to it. Siblings keep their order. */
export function nestLabels(labels: readonly GpuCost[]): CostRow[] {
  const children = new Map<GpuCost | undefined, GpuCost[]>();
  for (const label of labels) {
    const parent = labels
      .filter(({ name }) => label.name.startsWith(name) && label.name[name.length] === "/")
      .sort((a, b) => b.name.length - a.name.length)[0];
    children.set(parent, [...(children.get(parent) ?? []), label]);
  }
  const rowsUnder = (parent: GpuCost | undefined, depth: number): CostRow[] =>
    (children.get(parent) ?? []).flatMap((cost) => [
      { cost, depth, name: cost.name.slice(parent ? parent.name.length + 1 : 0) },
      ...rowsUnder(cost, depth + 1),
    ]);
  return rowsUnder(undefined, 0);
}
