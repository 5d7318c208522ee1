import { FigureRow, type Figure } from "../../components/FigureRow";
import { countOf, formatBytes, formatCount, formatDuration } from "../../format/units";
import type { Summary } from "../../gen/warpline/v1/api_pb";
import { hasPasses } from "../../model/report";

function kernelTotals(s: Summary): Figure[] {
  return [
    ["Kernels", formatCount(s.kernelCount), "in the whole report"],
    ["Kernel time", formatDuration(s.kernelNs), "sum of durations"],
  ];
}

function passTotals(s: Summary): Figure[] {
  return [
    [
      "Render passes",
      formatCount(s.renderPassCount),
      `${countOf(s.drawCount, "draw")} in ${formatDuration(s.renderPassNs)}`,
    ],
    ["Dispatches", formatCount(s.kernelCount), `in ${formatDuration(s.kernelNs)}`],
  ];
}

function gpuTotals(s: Summary): Figure[] {
  // The copy of an image has no size.
  const bytes = hasPasses(s) && s.copyBytes === 0n ? "" : `${formatBytes(s.copyBytes)} `;
  return [
    ...(hasPasses(s) ? passTotals(s) : kernelTotals(s)),
    ["Copies", formatCount(s.copyCount), `${bytes}in ${formatDuration(s.copyNs)}`],
    ["GPU span", formatDuration(s.spanNs), "first to last GPU work"],
    ["Idle", formatDuration(s.idleNs), "of that span, with no GPU at work"],
  ];
}

function hostTotals(s: Summary): Figure[] {
  return [
    ["Ranges", formatCount(s.rangeCount), "in the whole report"],
    ["API calls", formatCount(s.apiCallCount), "in the whole report"],
    ["CPU samples", formatCount(s.cpuSampleCount), "of all threads"],
  ];
}

/** A summary cannot tell none from not counted, so it shows only what it has. */
function summedTotals(s: Summary): Figure[] {
  const all: [bigint, ...Figure][] = [
    [s.frameCount, "Frames", formatCount(s.frameCount), "in the whole report"],
    [s.kernelCount, "Kernels", formatCount(s.kernelCount), "in the whole report"],
    [s.kernelNs, "Kernel time", formatDuration(s.kernelNs), "sum of durations"],
    [s.copyCount, "Copies", formatCount(s.copyCount), "in the whole report"],
    [s.apiCallCount, "API calls", formatCount(s.apiCallCount), "in the whole report"],
    [s.rangeCount, "Ranges", formatCount(s.rangeCount), "in the whole report"],
  ];
  return all.filter(([figure]) => figure > 0n).map(([, ...total]) => total);
}

function totalsOf(s: Summary): Figure[] {
  if (s.totalsOnly) return summedTotals(s);
  const isOfHost = s.frameCount + s.kernelCount === 0n;
  return [
    ...(s.headline ? gpuTotals(s) : isOfHost ? hostTotals(s) : summedTotals(s)),
    ["Wall time", formatDuration(s.wallNs), countOf(s.processCount, "process", "processes")],
  ];
}

export function Totals({ summary }: { summary: Summary }) {
  const totals: Figure[] = [
    ...totalsOf(summary),
    ["Lost events", formatCount(summary.lostEvents), describeLoss(summary)],
  ];
  return <FigureRow figures={totals} />;
}

function describeLoss({ lostEvents, truncated }: Summary): string {
  if (truncated) return "more may be missing";
  return lostEvents > 0n ? "causes are listed above" : "nothing was dropped";
}
