// The geometry of the frame time chart. Along it, frame N lies from N to N + 1.
import type { FrameRange } from "../../api/frames";
import type { Frames, Hitch } from "../../gen/warpline/v1/frames_pb";
import { ticksFor } from "../../model/trend";

/** One frame, or several where the chart has too few points. */
export interface Point extends FrameRange {
  meanNs: number;
  maxNs: number;
  gpuNs?: number;
  cpuNs?: number;
  /** The longest among its frames. */
  hitch?: Hitch;
}

export function pointsOf({ chart, statistics, hitches }: Frames): Point[] {
  if (!chart || !statistics) return [];
  const [start, step] = [Number(chart.firstFrame), Number(chart.framesPerPoint)];
  const end = start + Number(statistics.count);
  const known = (ns = -1) => (ns < 0 ? undefined : ns);
  const points = chart.meanNs.map((meanNs, index): Point => {
    const first = start + index * step;
    return {
      first,
      last: Math.min(first + step, end) - 1,
      meanNs,
      maxNs: chart.maxNs[index] ?? meanNs,
      gpuNs: known(chart.gpuBusyNs[index]),
      cpuNs: known(chart.cpuBusyNs[index]),
    };
  });
  for (const hitch of hitches) {
    const point = points[Math.floor((Number(hitch.frame) - start) / step)];
    if (point && hitch.durationNs > (point.hitch?.durationNs ?? -1n)) point.hitch = hitch;
  }
  return points;
}

/** `points` must not be empty, here and below. */
export function extentOf(points: readonly Point[]): FrameRange {
  return { first: points[0]!.first, last: points.at(-1)!.last };
}

export const lengthOf = ({ first, last }: FrameRange) => last - first + 1;

export function clampFrame(frame: number, { first, last }: FrameRange): number {
  return Math.max(first, Math.min(last, frame));
}

/** The frame at a share of the chart's width, which may lie outside it. */
export function frameAt(share: number, extent: FrameRange): number {
  return clampFrame(extent.first + Math.floor(share * lengthOf(extent)), extent);
}

export function pointOf(points: readonly Point[], frame: number): Point | undefined {
  return points.find(({ first, last }) => first <= frame && frame <= last);
}

/** `length` frames of `bounds` with `range` in their middle, as far as that can be. */
export function around(range: FrameRange, length: number, bounds: FrameRange): FrameRange {
  const kept = Math.min(Math.max(length, lengthOf(range)), lengthOf(bounds));
  const centred = range.first - Math.floor((kept - lengthOf(range)) / 2);
  const first = Math.max(bounds.first, Math.min(centred, bounds.last - kept + 1));
  return { first, last: first + kept - 1 };
}

const REFRESH_RATES_HZ = [240, 120, 60, 30];
const budgetNs = (hz: number) => 1e9 / hz;

/** Once a frame takes this many times the usual time, the axis keeps only some headroom. */
const OUTLIER_FACTOR = 3;
const HEADROOM = 1.6;
/** The axis grows by up to this factor to show a budget. */
const REACH_FOR_BUDGET = 1.4;

export interface Scale {
  ticks: number[];
  topNs: number;
  /** Some frames would flatten the rest if the axis held them. */
  hasOutliers: boolean;
  budgets: { hz: number; ns: number }[];
}

export function scaleOf(points: readonly Point[], holdsAll: boolean): Scale {
  const busyNs = ({ gpuNs = 0, cpuNs = 0 }: Point) => Math.max(gpuNs, cpuNs);
  const heights = points.map((p) => Math.max(p.meanNs, busyNs(p))).sort((a, b) => a - b);
  const usualNs = heights[Math.floor((heights.length - 1) * 0.9)]!;
  const mostNs = Math.max(...points.map((p) => Math.max(p.maxNs, busyNs(p))));
  const hasOutliers = usualNs > 0 && mostNs > usualNs * OUTLIER_FACTOR;
  const neededNs = hasOutliers && !holdsAll ? usualNs * HEADROOM : mostNs;
  const near = REFRESH_RATES_HZ.map(budgetNs).find(
    (ns) => ns > neededNs && ns < neededNs * REACH_FOR_BUDGET,
  );
  const ticks = ticksFor([0, near ?? neededNs]);
  const topNs = ticks.at(-1)!;
  const budgets = REFRESH_RATES_HZ.map((hz) => ({ hz, ns: budgetNs(hz) }));
  return {
    ticks,
    topNs,
    hasOutliers,
    budgets: budgets.filter(({ ns }) => ns <= topNs && ns >= topNs / 5),
  };
}

/** Round frame numbers. */
export function frameTicks(extent: FrameRange): number[] {
  const rough = Math.max(lengthOf(extent) / 10, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough)! * power;
  const first = Math.ceil(extent.first / step) * step;
  const count = Math.floor((extent.last - first) / step) + 1;
  return Array.from({ length: count }, (_, index) => first + index * step);
}

export interface Mark {
  point: Point;
  /** Its time is written beside it, since the axis does not reach that. */
  isLabelled: boolean;
}

/** Hitches and the points above the axis, with a label for the longest of those that are close. */
export function marksOf(points: readonly Point[], topNs: number, mostLabels: number): Mark[] {
  const room = lengthOf(extentOf(points)) / mostLabels;
  const marked = points.filter(({ hitch, maxNs }) => hitch || maxNs > topNs);
  const hides = (other: Point, point: Point) =>
    Math.abs(other.first - point.first) < room &&
    (other.maxNs - point.maxNs || point.first - other.first) > 0;
  return marked.map((point) => ({
    point,
    isLabelled: point.maxNs > topNs && !marked.some((other) => hides(other, point)),
  }));
}
