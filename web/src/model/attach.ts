import { formatCommand } from "../format/command";
import type { AttachTarget, RunSpec } from "../gen/warpline/v1/run_pb";

/** Like "process 12", "pod ml/train-0" or "Slurm job 77". */
export function describeTarget({ pids, pod, slurmJob }: AttachTarget): string {
  if (pod) return `pod ${pod}`;
  if (slurmJob) return `Slurm job ${slurmJob}`;
  if (pids.length === 0) return "all GPU processes";
  return `${pids.length === 1 ? "process" : "processes"} ${pids.join(", ")}`;
}

/** What a run records: its command, or what it attaches to. */
export function describeProgram(spec: RunSpec | undefined): string {
  if (spec?.attach) return `Attached to ${describeTarget(spec.attach)}`;
  return formatCommand(spec?.command ?? []);
}
