// The parts of a merged report, in words.

import { countOf, formatDuration } from "../format/units";
import { Alignment, type Origin, type Part } from "../gen/warpline/v1/report_pb";

const ALIGNED: Record<Alignment, string> = {
  [Alignment.UNSPECIFIED]: "Not aligned",
  [Alignment.SAME_CLOCK]: "Same clock",
  [Alignment.SERVER]: "By the server",
  [Alignment.WALL_CLOCK]: "By wall clocks",
  [Alignment.COLLECTIVES]: "By collectives",
};

export function isMissing({ alignment, failure }: Part): boolean {
  return alignment === Alignment.UNSPECIFIED && failure !== "";
}

/** "0–3, 5", of sorted ranks. */
export function formatRanks(ranks: number[]): string {
  const runs: [first: number, last: number][] = [];
  for (const rank of ranks) {
    const run = runs.at(-1);
    if (run?.[1] === rank - 1) run[1] = rank;
    else runs.push([rank, rank]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");
}

export function describeAlignment(part: Part): string {
  return isMissing(part) ? "" : ALIGNED[part.alignment];
}

export function describeClockError({ alignment, errorNs }: Part): string {
  if (alignment === Alignment.UNSPECIFIED) return "";
  if (errorNs === undefined) return "unknown";
  return errorNs === 0n ? "none" : `±${formatDuration(errorNs)}`;
}

/** "node1", or "4 hosts". */
export function describeHosts(origin: Origin | undefined): string | undefined {
  const hosts = new Set(origin?.parts.map(({ host }) => host).filter(Boolean));
  return hosts.size > 1 ? countOf(hosts.size, "host") : origin?.host;
}
