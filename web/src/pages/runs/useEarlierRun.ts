import { create } from "@bufbuild/protobuf";
import { useQuery } from "@tanstack/react-query";
import { call } from "../../api/client";
import { findRun } from "../../api/runs";
import { Warpline } from "../../gen/warpline/v1/api_pb";
import { RunSpecSchema, type RunSpec } from "../../gen/warpline/v1/run_pb";
import { hasOnlyCounters, isRecording, summaryOf } from "../../model/report";
import { hostsOf } from "./status";

export interface EarlierRun {
  hosts: string[];
  spec?: RunSpec;
  reportId?: string;
  /** From a report's file, which holds neither variables nor options. */
  fromFile: boolean;
}

async function load(reference: string, signal: AbortSignal): Promise<EarlierRun> {
  // A run and its report share an id.
  let run = await findRun(reference, signal);
  if (!run) {
    const report = await call(Warpline.method.getReport, { report: reference }, signal);
    if (!report.imported) run = await findRun(report.id, signal);
    if (!run) {
      const { host = "", command, directory, tracedMemory } = report.origin ?? {};
      const tags = { ...report.tags };
      if (isRecording(report)) delete tags.source;
      const spec = create(RunSpecSchema, {
        command,
        directory,
        directoryIsOptional: true,
        trace: tracedMemory ? [summaryOf(report).peakTensorBytes > 0n ? "tensors" : "memory"] : [],
        sampleCpu: true,
        name: report.name,
        tags,
        counters:
          summaryOf(report).measuredLaunches > 0
            ? { set: "full", deep: !hasOnlyCounters(report) }
            : undefined,
      });
      return { hosts: host.split(","), spec, reportId: report.id, fromFile: true };
    }
  }
  return {
    hosts: hostsOf(run),
    spec: run.spec,
    reportId: run.report || undefined,
    fromFile: false,
  };
}

/** What a run or a report says about how to run it again. Does nothing for an empty reference. */
export function useEarlierRun(reference: string) {
  return useQuery({
    queryKey: ["earlier run", reference],
    queryFn: ({ signal }) => load(reference, signal),
    enabled: reference !== "",
    staleTime: Infinity,
    gcTime: 0,
  });
}
