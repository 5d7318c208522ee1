import { create } from "@bufbuild/protobuf";
import { countOf } from "../format/units";
import { SummarySchema, type Report, type Summary } from "../gen/warpline/v1/api_pb";
import { Alignment, type Gpu } from "../gen/warpline/v1/report_pb";

export function nameOf(report: Report): string {
  return report.name || report.id;
}

export function summaryOf(report: Report): Summary {
  return report.summary ?? create(SummarySchema);
}

/** It measured kernels and traced none, so it has neither a timeline nor a diagnosis. */
export function hasOnlyCounters(report: Report): boolean {
  const { measuredLaunches, headline, totalsOnly } = summaryOf(report);
  return measuredLaunches > 0 && !headline && !totalsOnly;
}

export function hasTimeline(report: Report): boolean {
  return !hasOnlyCounters(report) && !summaryOf(report).totalsOnly;
}

/** It has a Frames tab. A summary that an older server stored says only how many frames it has. */
export function hasGraphics(report: Report): boolean {
  const summary = summaryOf(report);
  return summary.hasGraphics || summary.frameCount > 0n;
}

/** It has a Memory tab. A summary that an older server stored does not tell of its allocations. */
export function mayHaveMemory(report: Report): boolean {
  return summaryOf(report).hasMemory || hasTimeline(report);
}

/** Its GPU work is a graphics API's: render passes and dispatches, and not kernels. */
export function hasPasses({ commandBufferCount, renderPassCount }: Summary): boolean {
  return commandBufferCount + renderPassCount > 0n;
}

/** What a graphics report holds, such as "240 frames" and "720 passes". */
export function graphicsCounts(summary: Summary): string[] {
  const { frameCount, renderPassCount, kernelCount } = summary;
  const passCount = hasPasses(summary) ? renderPassCount + kernelCount : 0n;
  return [
    ...(frameCount > 0n ? [countOf(frameCount, "frame")] : []),
    ...(passCount > 0n ? [countOf(passCount, "pass", "passes")] : []),
  ];
}

/** What a report without a headline holds instead of traced GPU work. */
export function describeLack({
  totalsOnly,
  measuredLaunches,
  frameCount,
  kernelCount,
}: Summary): string {
  if (totalsOnly) return "Summary only";
  if (measuredLaunches > 0) return "Counters only";
  if (frameCount > 0n) return "Frames only";
  return kernelCount > 0n ? "GPU totals only" : "No GPU work";
}

/** It was attached or triggered, so it holds no start-up. */
export function startsMidProgram({ origin }: Report): boolean {
  return origin !== undefined && (origin.attached || origin.trigger !== undefined);
}

/** It counts as truncated for want of whole hosts or files; the parts that it has are complete. */
export function lacksOnlyWholeParts({ origin }: Report): boolean {
  const failed = origin?.parts.filter((part) => part.failure) ?? [];
  return (
    failed.some((part) => part.host || part.source) &&
    failed.every((part) => part.alignment === Alignment.UNSPECIFIED)
  );
}

export function hasCpuStacks(report: Report): boolean {
  const { cpuSampleCount, osCallCount } = summaryOf(report);
  return cpuSampleCount + osCallCount > 0n;
}

/** A report that comes with Warpline, which must never pass for a live run. */
export function isRecording(report: Report): boolean {
  return report.tags.source === "recording";
}

/** "2 × H100, A100", or empty without a GPU. */
export function describeGpus(summary: Summary): string {
  const counts = new Map<string, number>();
  for (const { gpu } of summary.gpus) {
    const name = gpu?.name || "Unknown GPU";
    counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  return [...counts].map(([name, count]) => (count > 1 ? `${count} × ${name}` : name)).join(", ");
}

/** The number by which the server's filters know a GPU: after its host, in a merged report. */
export function numberOfGpu(gpu: Gpu | undefined): string {
  return `${gpu?.host ? `${gpu.host}:` : ""}${gpu?.ordinal ?? gpu?.id ?? 0}`;
}

/** Options for choosing one of a report's GPUs. */
export function gpuOptions(summary: Summary): { value: string; label: string }[] {
  const numbers = summary.gpus.map(({ gpu }) => numberOfGpu(gpu));
  // The GPUs of several hosts may share a number, and only a UUID tells them apart.
  const options = summary.gpus.map(({ gpu }, index) => {
    const number = numbers[index]!;
    const isShared = numbers.indexOf(number) !== numbers.lastIndexOf(number);
    const uuid = isShared ? (gpu?.uuid ?? "") : "";
    return { value: uuid || number, label: `GPU ${number} ${uuid.slice(4, 12)}`.trim() };
  });
  return [...new Map(options.map((option) => [option.value, option])).values()];
}

/** Of `reports`, newest first: the last of the same name before report `id`, else the last of any. */
export function reportBefore(reports: readonly Report[], id?: string): Report | undefined {
  const index = reports.findIndex((report) => report.id === id);
  const earlier = index < 0 ? [] : reports.slice(index + 1);
  return earlier.find(({ name }) => name === reports[index]?.name) ?? earlier[0];
}
