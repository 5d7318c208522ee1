// What the overview makes of the findings about memory.
import { formatBytes, formatCount } from "../../format/units";
import { WindowKind, type Diagnosis, type Finding } from "../../gen/warpline/v1/diagnosis_pb";
import type { MemorySpace } from "../../gen/warpline/v1/memory_pb";

export function isAboutMemory({ id }: Finding): boolean {
  return ["out_of_memory", "memory_growth", "page_thrashing"].includes(id);
}

/** A failure is told first, with the findings that follow it: they save no time either. */
export function failureFirst(findings: readonly Finding[]): readonly Finding[] {
  const at = findings.findIndex(({ id }) => id === "out_of_memory");
  return at < 0 ? findings : [...findings.slice(at), ...findings.slice(0, at)];
}

/** The program failed before any step repeated, and where its time went would only distract. */
export function tellsOnlyOfFailure({ window, findings }: Diagnosis): boolean {
  return window?.kind === WindowKind.SPAN && findings[0]?.id === "out_of_memory";
}

export interface Cost {
  label: string;
  value: string;
  detail: string;
}

/** What stands in for the saving of a finding that costs memory and no time. */
export function memoryCostOf({ id, figures }: Finding): Cost | undefined {
  const { requested_bytes, alive_bytes, failure_count = 1n, bytes_per_step, step_count } = figures;
  if (id === "memory_growth" && bytes_per_step !== undefined) {
    const detail = step_count ? `in each of ${formatCount(step_count)} steps` : "a step";
    return { label: "Grows by", value: formatBytes(bytes_per_step), detail };
  }
  if (id !== "out_of_memory") return undefined;
  const detail = alive_bytes === undefined ? "" : `with ${formatBytes(alive_bytes)} alive`;
  return requested_bytes === undefined
    ? { label: "Failed allocations", value: formatCount(failure_count), detail }
    : { label: "Could not get", value: formatBytes(requested_bytes), detail };
}

/** The place of the space that the evidence names first. It may go on to name others. */
export function spaceOf({ evidence }: Finding, spaces: readonly MemorySpace[]): number | undefined {
  return spaces
    .map(({ title }, place) => ({ place, at: evidence.indexOf(title), length: title.length }))
    .filter(({ at }) => at >= 0)
    .sort((a, b) => a.at - b.at || b.length - a.length)[0]?.place;
}
