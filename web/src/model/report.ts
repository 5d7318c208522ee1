import { create } from "@bufbuild/protobuf";
import { SummarySchema, type Report, type Summary } from "../gen/warpline/v1/api_pb";

export function nameOf(report: Report): string {
  return report.name || report.id;
}

export function summaryOf(report: Report): Summary {
  return report.summary ?? create(SummarySchema);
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
