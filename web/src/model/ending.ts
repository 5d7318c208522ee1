import type { Ending } from "../gen/warpline/v1/report_pb";

const SIGNALS: Record<number, string> = {
  1: "SIGHUP",
  2: "SIGINT",
  3: "SIGQUIT",
  4: "SIGILL",
  5: "SIGTRAP",
  6: "SIGABRT",
  7: "SIGBUS",
  8: "SIGFPE",
  9: "SIGKILL",
  11: "SIGSEGV",
  13: "SIGPIPE",
  15: "SIGTERM",
};

/** Signals that a program brings on itself. The others come from outside. */
const FAULTS = new Set([4, 5, 6, 7, 8, 11]);

export const STILL_RUNNING = "The program was still running when the recording ended";

/** Whether a whole recording ended before its program did. */
export function outlivedRecording(ending: Ending | undefined): boolean {
  return !!ending && !ending.exit && !ending.cancelled && !ending.truncated;
}

/** How the program failed, in a few words; undefined if it did not, or was told to stop. */
export function failureOf(ending: Ending | undefined): string | undefined {
  const how = ending?.exit?.how;
  if (ending?.cancelled || !how?.case) return undefined;
  if (how.case === "code") return how.value === 0 ? undefined : `Exit status ${how.value}`;
  const signal = SIGNALS[how.value] ?? `signal ${how.value}`;
  return FAULTS.has(how.value) ? `Crashed (${signal})` : `Killed (${signal})`;
}
