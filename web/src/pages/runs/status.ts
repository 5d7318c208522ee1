import { create } from "@bufbuild/protobuf";
import { countOf, formatCount, formatDuration } from "../../format/units";
import { RunState, type Member, type Run } from "../../gen/warpline/v1/api_pb";
import { EndingSchema } from "../../gen/warpline/v1/report_pb";
import { RunPhase } from "../../gen/warpline/v1/run_pb";
import { describeTarget } from "../../model/attach";
import { failureOf, STILL_RUNNING } from "../../model/ending";

export interface RunStatus {
  kind: "waiting" | "active" | "done" | "warning" | "failed" | "cancelled";
  label: string;
  /** A sentence or two. */
  detail: string;
}

export function hasEnded(run: Run): boolean {
  return run.state >= RunState.DONE;
}

/** Its host, or those of a run on several. */
export function hostsOf(run: Run): string[] {
  return run.members.length > 0 ? run.members.map(({ host }) => host) : [run.host];
}

export function describeHostsOf(run: Run): string {
  const hosts = hostsOf(run);
  return hosts.length > 4 ? countOf(hosts.length, "host") : hosts.join(", ");
}

export function statusOfMember({ run, state, error: detail }: Member): RunStatus {
  switch (state) {
    case RunState.RUNNING:
      return { kind: "active", label: "Running", detail };
    case RunState.DONE:
      return { kind: detail ? "warning" : "done", label: "Done", detail };
    case RunState.FAILED:
      return { kind: "failed", label: run ? "Failed" : "Not started", detail };
    case RunState.CANCELLED:
      return { kind: "cancelled", label: "Cancelled", detail };
    default:
      return { kind: "waiting", label: "Starting", detail };
  }
}

/** The name that its report gets. */
export function titleOf({ spec, id }: Run): string {
  if (spec?.attach) return spec.name || describeTarget(spec.attach);
  const program = spec?.command.find((word) => /^.*\.py$/.test(word)) ?? spec?.command[0];
  return spec?.name || program?.split("/").at(-1) || id;
}

/** From the request to the end, or for as long as the program has run. */
export function durationOf(run: Run): bigint | undefined {
  return hasEnded(run) ? run.endedUnixNs - run.createdUnixNs : run.progress?.elapsedNs;
}

function finalStatus(run: Run): RunStatus {
  const { outcome } = run;
  if (run.state === RunState.FAILED) {
    if (run.members.length > 0 && run.report) {
      return { kind: "warning", label: "Partial", detail: outcome?.error ?? "" };
    }
    return { kind: "failed", label: "Failed", detail: outcome?.error ?? "" };
  }
  if (outcome?.watch) {
    const detail = `The rule gave ${countOf(outcome.watch.reports, "report")}.`;
    if (outcome.cancelled) return { kind: "cancelled", label: "Cancelled", detail };
    return { kind: "done", label: "Done", detail };
  }
  if (run.state === RunState.CANCELLED) {
    const detail = run.report ? "The report holds what was recorded." : "Nothing was recorded.";
    return { kind: "cancelled", label: "Cancelled", detail };
  }
  if (!outcome?.exit) return { kind: "done", label: "Done", detail: `${STILL_RUNNING}.` };
  if (run.spec?.attach) {
    return { kind: "done", label: "Done", detail: "The program exited during the recording." };
  }
  const ending = { exit: outcome.exit, cancelled: outcome.endedAfterDuration };
  const failure = failureOf(create(EndingSchema, ending));
  if (failure) {
    const detail = "The program did not end normally. The report holds what was recorded.";
    return { kind: "warning", label: failure, detail };
  }
  const detail = outcome.endedAfterDuration
    ? "The program was ended when the duration had passed."
    : "The program exited normally.";
  return { kind: "done", label: "Done", detail };
}

/** How far it has come, in a few short phrases. */
export function figuresOf(run: Run): string[] {
  const { progress, spec } = run;
  const duration = durationOf(run);
  const figures = duration ? [formatDuration(duration)] : [];
  if (!progress) return figures;
  const { phase, execution, executions, events, measuredLaunches, lostEvents } = progress;
  if (executions > 1 && execution > 0 && !hasEnded(run)) {
    figures.unshift(`Execution ${execution} of ${executions}`);
  }
  const launches = countOf(measuredLaunches, "launch", "launches");
  if (phase === RunPhase.MEASURING) figures.push(`${launches} measured`);
  else if (phase === RunPhase.SAMPLING) figures.push(`${launches} sampled`);
  else if (!spec?.counters || spec.counters.deep) figures.push(countOf(events, "event"));
  if (lostEvents) figures.push(`${formatCount(lostEvents)} lost`);
  return figures;
}

export function statusOf(run: Run): RunStatus {
  if (hasEnded(run)) return finalStatus(run);
  const waiting = (label: string, detail: string): RunStatus => ({
    kind: "waiting",
    label,
    detail,
  });
  const active = (label: string, detail: string): RunStatus => ({ kind: "active", label, detail });
  if (!run.hostOnline && run.members.length > 0) {
    return waiting("Host offline", "If it does not come back, the report will be partial.");
  }
  if (!run.hostOnline) return waiting("Host offline", `Waiting for ${run.host} to connect.`);
  if (run.state === RunState.QUEUED) {
    return waiting("Queued", `Waiting for ${run.host} to finish earlier runs.`);
  }
  const phase = run.progress?.phase;
  if (phase === RunPhase.UPLOADING) return active("Uploading", "The report is on its way.");
  if (phase === RunPhase.MERGING) return active("Merging", "The hosts' reports become one.");
  if (run.cancelRequested || phase === RunPhase.STOPPING) {
    const what = run.spec?.attach ? "recording" : "program";
    return active("Stopping", `Ending the ${what}. What was recorded is kept.`);
  }
  switch (phase) {
    case RunPhase.DELAYED:
      return active("Running", `Recording starts after ${formatDuration(run.spec?.delayNs ?? 0)}.`);
    case RunPhase.RECORDING:
      return active("Recording", `The program is running on ${describeHostsOf(run)}.`);
    case RunPhase.WATCHING: {
      const reports = countOf(run.progress?.watch?.reports ?? 0, "report");
      return active("Watching", `The rule has given ${reports} so far.`);
    }
    case RunPhase.RECORDED:
      return active("Running", "The capture is complete, and the program runs on.");
    case RunPhase.AWAITING_CHILDREN:
      return active("Running", "The program has exited, but processes that it started have not.");
    case RunPhase.ATTACHING:
      return active(
        "Attaching",
        `Starting the collector in the running program on ${describeHostsOf(run)}.`,
      );
    case RunPhase.RECEIVING:
      return active("Receiving", `${run.host} is fetching the files that were sent.`);
    case RunPhase.AWAITING_TURN:
      return waiting("Waiting", "Another run has the GPU's counters. This one takes its turn.");
    case RunPhase.MEASURING:
      return active("Measuring", "Kernels are replayed to fill the hardware counters.");
    case RunPhase.SAMPLING:
      return active("Sampling", "The program runs again, to sample its kernels' source lines.");
    default:
      return active(
        "Starting",
        `${run.spec?.attach ? "Looking for" : "Starting"} the program on ${describeHostsOf(run)}.`,
      );
  }
}
