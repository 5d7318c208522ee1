import { countOf } from "../format/units";
import type { Report } from "../gen/warpline/v1/api_pb";
import { failureOf, outlivedRecording, STILL_RUNNING } from "./ending";
import { isRecording, lacksOnlyWholeParts, summaryOf } from "./report";

export type Tone = "error" | "warning" | "notice" | "plain";

/** Something to know before trusting a report's figures. */
export interface Flag {
  label: string;
  tone: Tone;
  detail: string;
}

export function flagsOf(report: Report): Flag[] {
  const { truncated, lostEvents, measuredLaunches } = summaryOf(report);
  const failure = failureOf(report.ending);
  const flags: Flag[] = [];
  const add = (label: string, tone: Tone, detail: string) => flags.push({ label, tone, detail });

  if (isRecording(report)) {
    add("Recording, not a live run", "notice", "Recorded earlier and bundled with Warpline");
  } else if (report.imported) {
    add("Imported", "plain", "Imported from a file");
  }
  if (measuredLaunches > 0) {
    const launches = countOf(measuredLaunches, "launch", "launches");
    add("Counters", "plain", `Hardware counters measured ${launches}`);
  }
  if (failure) add(failure, "error", "The program did not end normally");
  if (report.ending?.cancelled) add("Cancelled", "plain", "The run was stopped before its end");
  // Other tools' files often leave the exit out.
  if (!report.imported && outlivedRecording(report.ending)) add("Ran on", "plain", STILL_RUNNING);
  if (lacksOnlyWholeParts(report)) add("Partial", "warning", "A host or file is missing");
  else if (truncated) add("Truncated", "warning", "Events near the end may be missing");
  if (lostEvents > 0n) add(countOf(lostEvents, "lost event"), "warning", "Totals may be too low");
  if (report.pinned) add("Pinned", "plain", "Kept past the server's retention");
  return flags;
}

/** As `key=value`, sorted, without the tag that a flag already shows. */
export function tagsOf(report: Report): string[] {
  return Object.entries(report.tags)
    .filter(([key]) => !(key === "source" && isRecording(report)))
    .map(([key, value]) => (value ? `${key}=${value}` : key))
    .sort();
}
