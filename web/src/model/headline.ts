import { countOf, formatDuration, formatInterval, formatPercent } from "../format/units";
import type { Breakdown, Summary } from "../gen/warpline/v1/api_pb";
import { partsOf, type PartKind } from "./breakdown";
import { hasPasses } from "./report";

export interface Headline {
  sentence: string;
  /** Which window the sentence is about, or what there is instead of GPU work. */
  detail: string;
}

const ofOneGpu = (work: string): Record<PartKind, string> => ({
  kernel: `The GPU ran ${work}`,
  copy: "The GPU did nothing but move memory",
  idle: "The GPU sat idle",
});

const ofSeveralGpus = (work: string): Record<PartKind, string> => ({
  kernel: `At least one GPU ran ${work}`,
  copy: "The GPUs did nothing but move memory",
  idle: "All GPUs sat idle together",
});

function describeWindow({ startNs, endNs }: Breakdown, steady: boolean): string {
  const [start, end] = formatInterval(startNs, endNs);
  const length = formatDuration(endNs - startNs);
  return steady
    ? `Steady state: the ${length} from ${start} to ${end} into the run.`
    : `First to last GPU work: the ${length} from ${start} to ${end} into the run.`;
}

function describeHostWork(summary: Summary): string {
  const { rangeCount, apiCallCount, cpuSampleCount, osCallCount, readingCount } = summary;
  const held = [];
  if (rangeCount > 0n) held.push(countOf(rangeCount, "range"));
  if (apiCallCount > 0n) held.push(countOf(apiCallCount, "API call"));
  if (cpuSampleCount > 0n) held.push(countOf(cpuSampleCount, "CPU sample"));
  if (osCallCount > 0n) held.push(countOf(osCallCount, "OS call"));
  if (readingCount > 0n) held.push(countOf(readingCount, "metric reading"));
  return held.length > 0
    ? `The report holds ${new Intl.ListFormat("en-GB").format(held)}, but no kernels or copies.`
    : "The report holds no kernels, copies, API calls or ranges.";
}

function headlineWithoutGpuEvents(summary: Summary): Headline {
  const { kernelCount, kernelNs, frameCount, totalsOnly } = summary;
  const counted = kernelCount > 0n ? countOf(kernelCount, "kernel") : "Kernels";
  const kernels =
    kernelNs > 0n
      ? `${counted} ran for ${formatDuration(kernelNs)}.`
      : kernelCount > 0n && `${counted} ran.`;
  if (totalsOnly) {
    return {
      sentence: kernels || "This report is a summary.",
      detail: "Its file gives tables and lists no events, so there is no timeline or diagnosis.",
    };
  }
  if (kernels) {
    return {
      sentence: kernels,
      detail: "The report has only totals of the GPU's work. A diagnosis needs each event.",
    };
  }
  if (frameCount > 0n) {
    return {
      sentence: `${countOf(frameCount, "frame was", "frames were")} presented.`,
      detail: "The report holds their times, and not the GPU's work within them.",
    };
  }
  return { sentence: "No GPU work was recorded.", detail: describeHostWork(summary) };
}

/** Leads with whatever took the most time. */
export function headlineOf(summary: Summary): Headline {
  if (!summary.headline) return headlineWithoutGpuEvents(summary);
  const largest = partsOf(summary.headline).reduce((a, b) => (b.ns > a.ns ? b : a));
  const [one, many] = hasPasses(summary) ? ["pass", "passes"] : ["kernel", "kernels"];
  const subject = (summary.gpus.length > 1 ? ofSeveralGpus : ofOneGpu)(many)[largest.kind];
  const caveat =
    summary.copyCount + summary.memsetCount > 0n
      ? ` Copies include memsets, and count only while no ${one} ran.`
      : "";
  return {
    sentence:
      largest.ns > 0n
        ? `${subject} for ${formatPercent(largest.percent)} of the time.`
        : "The GPU's work was too short to measure.",
    detail: describeWindow(summary.headline, summary.headlineIsSteadyState) + caveat,
  };
}
