import { shortenSymbol } from "../format/symbol";
import type { Report } from "../gen/warpline/v1/api_pb";
import { Subject } from "../gen/warpline/v1/comparison_pb";

/** Something whose time or size can be compared and followed. */
export interface SubjectInfo {
  subject: Subject;
  /** As in an address and in a budget file. */
  key: string;
  label: string;
  /** The statistics table that lists its names. A total has no names. */
  table?: string;
  /** It is bytes of a whole run, not time in a step. */
  isPeak?: boolean;
}

export const SUBJECTS: readonly [SubjectInfo, ...SubjectInfo[]] = [
  { subject: Subject.FAST_STEP, key: "fast_step", label: "Fast step" },
  { subject: Subject.MEAN_STEP, key: "mean_step", label: "Mean step" },
  { subject: Subject.KERNEL_TIME, key: "kernel_time", label: "Kernel time" },
  { subject: Subject.KERNEL, key: "kernel", label: "Kernel", table: "cuda_gpu_kern_sum" },
  {
    subject: Subject.RENDER_PASS,
    key: "render_pass",
    label: "Render pass",
    table: "gpu_pass_sum",
  },
  { subject: Subject.COPY, key: "copy", label: "Copy", table: "cuda_gpu_mem_time_sum" },
  { subject: Subject.RANGE, key: "range", label: "Range", table: "nvtx_sum" },
  { subject: Subject.OPERATOR, key: "operator", label: "Operator", table: "operator_sum" },
  { subject: Subject.CALL, key: "call", label: "Call", table: "cuda_api_sum" },
  { subject: Subject.PEAK_MEMORY, key: "peak_memory", label: "Peak memory", isPeak: true },
  { subject: Subject.PEAK_TENSORS, key: "peak_tensors", label: "Peak tensor memory", isPeak: true },
  {
    subject: Subject.PEAK_MANAGED,
    key: "peak_managed",
    label: "Peak managed memory",
    isPeak: true,
  },
  { subject: Subject.PEAK_PINNED, key: "peak_pinned", label: "Peak pinned memory", isPeak: true },
];

/** The fast step, if there is no such subject. */
export function subjectOf(which: Subject | string | null): SubjectInfo {
  return SUBJECTS.find(({ subject, key }) => subject === which || key === which) ?? SUBJECTS[0];
}

/** An event's name as comparisons and trends have it: they know a copy by its direction alone. */
export function comparedName(subject: Subject, eventName: string): string {
  const goesByDirection = /^\[(CUDA |OpenCL (memcpy|fill))/.test(eventName);
  if (subject !== Subject.COPY || !goesByDirection) return eventName;
  if (/memset|fill/.test(eventName)) return "memset";
  const [, from, to] = /(\w+)-to-(\w+)/.exec(eventName.replaceAll("Array", "Device")) ?? [];
  return from ? `${from} to ${to}`.toLowerCase() : "other copy";
}

export function shownName(subject: Subject, name: string): string {
  return subject === Subject.KERNEL ? shortenSymbol(name) : name;
}

/** Text that the events behind a compared name hold in theirs. */
export function searchText(subject: Subject, name: string): string {
  if (subject === Subject.COPY && !name.startsWith("[")) {
    return name === "other copy" ? "memcpy" : name.replaceAll(" ", "-");
  }
  // "#" stands for a number that differs from step to step.
  return (subject === Subject.RANGE && name.split("#")[0]) || name;
}

export interface TrendView {
  /** Each is KEY=VALUE, or KEY for an empty value. */
  tags: string[];
  subject: Subject;
  name: string;
  range: string;
}

export function tagMapOf(tags: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    tags.map((tag) => {
      const [key = "", ...value] = tag.split("=");
      return [key, value.join("=")];
    }),
  );
}

export function tagText(key: string, value: string): string {
  return value ? `${key}=${value}` : key;
}

/** The tags that `report` shares with a run made at another time, and so mark a series. */
export function seriesTags(report: Report, others: readonly Report[]): string[] {
  const { repeat } = report.tags;
  const apart = others.filter(
    ({ id, tags }) => id !== report.id && (!repeat || tags.repeat !== repeat),
  );
  return Object.entries(report.tags)
    .filter(([key, value]) => apart.some(({ tags }) => tags[key] === value))
    .map(([key, value]) => tagText(key, value))
    .sort();
}
