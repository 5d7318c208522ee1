// What the timeline calls things.
import { create } from "@bufbuild/protobuf";
import { formatReading } from "../format/gauge";
import { shortenSymbol } from "../format/symbol";
import { IdleCause } from "../gen/warpline/v1/diagnosis_pb";
import { SliceKind } from "../gen/warpline/v1/report_pb";
import { CellSchema } from "../gen/warpline/v1/statistics_pb";
import {
  GroupKind,
  RowKind,
  type Timeline,
  type TimelineLabel,
  type TimelineRow,
} from "../gen/warpline/v1/timeline_pb";
import { formatCell } from "../model/stats";
import { groupsOf, placeOf } from "./layout";

export const IDLE_CAUSES = [
  {
    cause: IdleCause.COMPUTING,
    title: "Host computing",
    meaning: "The host went a long time without a GPU call.",
  },
  {
    cause: IdleCause.BLOCKED,
    title: "Host blocked",
    meaning: "The host was in a call that waits or copies.",
  },
  {
    cause: IdleCause.ALLOCATING,
    title: "Allocating",
    meaning: "The host was allocating or freeing memory.",
  },
  {
    cause: IdleCause.LAUNCHING,
    title: "Launching",
    meaning: "The host was launching, or between two launches close together.",
  },
  {
    cause: IdleCause.QUEUED,
    title: "Queued",
    meaning: "The next work had been launched, and waited for its turn or for another GPU.",
  },
  {
    cause: IdleCause.UNKNOWN,
    title: "Unknown",
    meaning: "The report lacks the call that launched the next work.",
  },
];

export const THREAD_STATES = [
  { kind: SliceKind.RUNNING, title: "Running", meaning: "The thread was on a core." },
  { kind: SliceKind.BLOCKED, title: "Blocked", meaning: "The thread gave up its core to wait." },
  {
    kind: SliceKind.PREEMPTED,
    title: "Preempted",
    meaning: "The thread's core was taken from it.",
  },
];

const KINDS: Record<SliceKind, string> = {
  [SliceKind.UNSPECIFIED]: "GPU idle",
  [SliceKind.KERNEL]: "Kernel",
  [SliceKind.COPY]: "Copy",
  [SliceKind.MEMSET]: "Memset",
  [SliceKind.API]: "API call",
  [SliceKind.STREAM_SYNC]: "Wait for a stream",
  [SliceKind.ALLOCATION]: "Allocation",
  [SliceKind.RELEASE]: "Release",
  [SliceKind.RANGE]: "Range",
  [SliceKind.MARK]: "Mark",
  [SliceKind.EVENT_RECORD]: "Event record",
  [SliceKind.EVENT_SYNC]: "Wait for an event",
  [SliceKind.STREAM_WAIT]: "Stream wait",
  [SliceKind.OPERATOR]: "Operator",
  [SliceKind.FUNCTION]: "Function",
  [SliceKind.SAMPLE]: "CPU sample",
  [SliceKind.RUNNING]: "Thread state",
  [SliceKind.BLOCKED]: "Thread state",
  [SliceKind.PREEMPTED]: "Thread state",
  [SliceKind.OS_CALL]: "OS call",
  [SliceKind.BACKTRACE]: "Backtrace",
  [SliceKind.READING]: "Reading",
  [SliceKind.FRAME]: "Frame",
  [SliceKind.RENDER_PASS]: "Render pass",
  [SliceKind.COMMAND_BUFFER]: "Command buffer",
  [SliceKind.GPU_LABEL]: "GPU label",
  [SliceKind.DRAWS]: "Draws",
  [SliceKind.COMPILATION]: "Pipeline compilation",
  [SliceKind.FAILED_ALLOCATION]: "Failed allocation",
  [SliceKind.RESERVATION]: "Reservation",
  [SliceKind.MIGRATION]: "Migration",
  [SliceKind.GPU_FAULT]: "Page fault",
  [SliceKind.CPU_FAULT]: "Page fault",
};

export function kindName(label: TimelineLabel | undefined): string {
  return KINDS[label?.kind ?? SliceKind.UNSPECIFIED] ?? "Event";
}

function idleCauseOf(label: TimelineLabel | undefined) {
  return IDLE_CAUSES.find(({ cause }) => Number(cause) === label?.idleCause);
}

const threadStateOf = (label?: TimelineLabel) =>
  THREAD_STATES.find(({ kind }) => kind === label?.kind);

/** What an idle gap's cause or a thread's state means. */
export function meaningOf(label: TimelineLabel | undefined): string | undefined {
  return (threadStateOf(label) ?? idleCauseOf(label))?.meaning;
}

export function shortName(label: TimelineLabel | undefined): string {
  const isSymbol = label?.kind === SliceKind.KERNEL || label?.kind === SliceKind.SAMPLE;
  const name = isSymbol ? shortenSymbol(label.name) : (label?.name ?? "");
  if (label?.kind !== SliceKind.UNSPECIFIED)
    return name || (threadStateOf(label)?.title ?? "(unnamed)");
  const title = idleCauseOf(label)?.title ?? "Idle";
  return name ? `${title}: ${name}` : title;
}

/** A row's title with its group's: "GPU 0 · Stream 7". */
export function rowName(timeline: Timeline, rowId: number): string {
  const row = timeline.rows[rowId];
  if (!row) return "";
  // A metric goes by its GPU and a counter by its process, not by the group that holds them.
  const group = groupsOf(timeline, row).at(row.gauge ? -2 : -1);
  if (!group) return row.title;
  const place = placeOf(timeline, group);
  // Threads of many processes share a name.
  const id = group.kind === GroupKind.THREAD && group.subtitle ? ` (${group.subtitle})` : "";
  return [place?.title, group.title + id, row.title].filter(Boolean).join(" · ");
}

/** A counter has no events, so a search finds it by its title. */
export function isCounterNamed({ kind, title }: TimelineRow, search: string): boolean {
  return (
    search !== "" && kind === RowKind.COUNTER && title.toLowerCase().includes(search.toLowerCase())
  );
}

/** The top of a counter's row. A rate rarely nears its limit, and would lie flat beneath it. */
export function scaleOf({ gauge, maxValue }: TimelineRow): number {
  const limit = gauge?.limit ?? 0;
  return gauge?.unit === "B/s" && maxValue > 0 && maxValue < limit / 4
    ? maxValue
    : Math.max(limit, maxValue);
}

export function formatCounterValue(row: TimelineRow, value: number): string {
  if (row.gauge) return formatReading(value, row.gauge.unit);
  return formatCell(create(CellSchema, { value: { case: "real", value } }), row.unit);
}
