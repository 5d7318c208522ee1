import { formatBytes, formatDuration } from "../format/units";
import type { TrendPoint } from "../gen/warpline/v1/comparison_pb";
import { subjectOf, type TrendView } from "./subjects";

export interface Entry {
  point: TrendPoint;
  reportId: string;
  name: string;
  /** The nearest earlier report that gave a figure, if this one gives one too. */
  previousId?: string;
  changePercent?: number;
}

/** Bytes for a peak, and else nanoseconds. */
export function figureOf({ bytes, timeNs }: TrendPoint): number {
  return Number(bytes ?? timeNs);
}

export function formatFigure({ bytes, timeNs }: TrendPoint): string {
  return bytes === undefined ? formatDuration(timeNs) : formatBytes(bytes);
}

/** Both are newest first. */
export function entriesOf(points: readonly TrendPoint[]): Entry[] {
  let previous: TrendPoint | undefined;
  return points
    .toReversed()
    .map((point) => {
      const reportId = point.run?.report ?? "";
      const entry: Entry = { point, reportId, name: point.run?.name || reportId };
      if (point.problem) return entry;
      entry.previousId = previous?.run?.report;
      if (previous && figureOf(previous) > 0) {
        entry.changePercent = (figureOf(point) / figureOf(previous) - 1) * 100;
      }
      previous = point;
      return entry;
    })
    .reverse();
}

/** Why the figures would differ even if the program had not changed. */
export function mismatchesOf(entries: readonly Entry[]): string[] {
  const runs = entries.flatMap(({ point }) => (point.run && !point.problem ? [point.run] : []));
  const gpus = [...new Set(runs.map(({ gpu }) => gpu).filter(Boolean))];
  const notes = gpus.length > 1 ? [`These runs used different GPUs: ${gpus.join("; ")}.`] : [];
  const isTimed = entries.every(({ point }) => point.bytes === undefined);
  if (isTimed && new Set(runs.map(({ steps }) => steps > 0n)).size > 1) {
    notes.push("Some runs have no step, so their figures are for the whole run.");
  }
  return notes;
}

/** The server settles what a name stands for anew for each page, and does not say how. */
export function pagingNotesOf(view: TrendView, pages: readonly TrendPoint[][]): string[] {
  const matched = pages.filter((points) => points.some(({ problem }) => !problem));
  if (!view.name || !subjectOf(view.subject).table || matched.length < 2) return [];
  return [
    `The name is matched in ${pages[0]!.length} reports at a time. Where none of them has exactly ` +
      "this name, all names that contain it are added up.",
  ];
}

/** An axis that spanned less of its values than this would draw noise as a cliff. */
const LEAST_SPAN = 0.2;
const INTERVALS = 4;

/** Round values that enclose `values`, which are not negative. Bytes are round in binary. */
export function ticksFor(values: readonly number[], areBytes = false): number[] {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const span = Math.max((most - least) * 1.1, most * LEAST_SPAN, INTERVALS);
  const power = 10 ** Math.floor(Math.log10(span / INTERVALS));
  const step = areBytes
    ? 2 ** Math.round(Math.log2(span / INTERVALS))
    : [1, 2, 5, 10].find((factor) => factor * power >= span / INTERVALS / 1.5)! * power;
  const middle = (least + most) / 2;
  const first = Math.max(0, Math.floor((middle - span / 2) / step));
  const last = Math.ceil((middle + span / 2) / step);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}
