import type { Subject } from "../gen/warpline/v1/comparison_pb";
import { formatViewState, timelineHref } from "../timeline/location";
import { comparedName, subjectOf } from "./subjects";

/** The server limits names and addresses; it matches a name by a part of it too. */
const MAX_NAME_LENGTH = 1000;
const MAX_SEARCH_LENGTH = 500;

export function linkable(name: string, length = MAX_NAME_LENGTH): string {
  return [...name].slice(0, length).join("");
}

function withQuery(path: string, entries: [string, string][]): string {
  return `${path}?${new URLSearchParams(entries.filter(([, value]) => value)).toString()}`;
}

export function reportHref(reportId: string): string {
  return `/reports/${encodeURIComponent(reportId)}`;
}

/** The timeline, with this time selected. */
export function spanHref(reportId: string, span: { startNs: bigint; endNs: bigint }): string {
  return timelineHref(reportId, {
    startNs: Number(span.startNs),
    endNs: Number(span.endNs),
    select: true,
  });
}

/** The same, scrolled to a GPU's rows. */
export function gpuSpanHref(
  reportId: string,
  span: { startNs: bigint; endNs: bigint },
  gpuNumber: number | undefined,
): string {
  return spanHref(reportId, span) + (gpuNumber === undefined ? "" : `&gpu=${gpuNumber}`);
}

/** The timeline, searching for this name. */
export function searchHref(reportId: string, name: string): string {
  return timelineHref(reportId) + formatViewState({ search: linkable(name, MAX_SEARCH_LENGTH) });
}

export function compareHref(baseId: string, newId: string, range = ""): string {
  return withQuery("/compare", [
    ["base", baseId],
    ["new", newId],
    ["range", range],
  ]);
}

export function trendHref(
  tags: readonly string[],
  subject: Subject,
  name = "",
  range = "",
): string {
  return withQuery("/trend", [
    ...tags.map((tag): [string, string] => ["tag", tag]),
    ["subject", subjectOf(subject).key],
    ["name", linkable(comparedName(subject, name))],
    ["range", range],
  ]);
}
