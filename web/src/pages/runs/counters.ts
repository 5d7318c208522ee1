import { create } from "@bufbuild/protobuf";
import { CounterSpecSchema, type CounterSpec } from "../../gen/warpline/v1/run_pb";

export const MODES = ["trace", "counters", "deep"] as const;
export type Mode = (typeof MODES)[number];

/** As a set: only the metrics that are named. */
export const NO_SET = "none";

/** The part of the run form that is about hardware counters. */
export interface CounterDraft {
  mode: Mode;
  /** Empty until one is chosen, so that it follows the mode. */
  set: string;
  metrics: string[];
  kernelPattern: string;
  nvtxRange: string;
  launchSkip: string;
  launchCount: string;
  /** Undefined until it is chosen, so that it follows the set. */
  source: boolean | undefined;
}

export function setOfDraft({ mode, set }: CounterDraft): string {
  if (mode === "deep") return set && set !== NO_SET ? set : "full";
  return set || "basic";
}

/** The set that a spec names or implies; empty if it has only metrics of its own. */
export function setOf({ set, deep, metrics }: CounterSpec): string {
  return set || (deep ? "full" : metrics.length > 0 ? "" : "basic");
}

export function samplesSource(spec: CounterSpec): boolean {
  return spec.source ?? setOf(spec) === "full";
}

/** What each start of the program is for. */
export function jobsOf(spec: CounterSpec): string[] {
  return [
    ...(spec.deep ? ["to trace it"] : []),
    "to measure its kernels",
    ...(samplesSource(spec) ? ["to sample their source lines"] : []),
  ];
}

export function counterDraftOf(spec: CounterSpec | undefined): CounterDraft {
  return {
    mode: !spec ? "trace" : spec.deep ? "deep" : "counters",
    set: spec ? setOf(spec) || NO_SET : "",
    metrics: spec?.metrics ?? [],
    kernelPattern: spec?.kernelPattern ?? "",
    nvtxRange: spec?.nvtxRange ?? "",
    launchSkip: String(spec?.launchSkip || ""),
    launchCount: String(spec?.launchCount || ""),
    source: spec?.source,
  };
}

/** What a link's `mode` and `kernel` change in a form. An earlier run's filters would get in the way. */
export function presetOf(params: URLSearchParams): Partial<CounterDraft> {
  const kernelPattern = params.get("kernel") ?? "";
  const mode = MODES.find((one) => one === params.get("mode")) ?? (kernelPattern && "counters");
  if (!mode) return {};
  const filters = { kernelPattern, nvtxRange: "", launchSkip: "", launchCount: "" };
  return { mode, set: kernelPattern && "full", source: undefined, ...filters };
}

/** Empty is 0, and undefined means that it is no number from `least` up. */
function parseLaunches(text: string, least: bigint, bits: bigint): bigint | undefined {
  const digits = text.trim();
  if (digits === "") return 0n;
  if (!/^\d{1,20}$/.test(digits)) return undefined;
  return BigInt(digits) >= least && BigInt(digits) < 1n << bits ? BigInt(digits) : undefined;
}

function metricsProblem(metrics: string[], set: string): string | undefined {
  const bad = metrics.find((name) => !/^[\w.]+$/.test(name));
  if (bad) return `“${bad}” is no metric's name, which has only letters, digits, _ and a dot.`;
  return set === NO_SET && metrics.length === 0 ? "Name a metric, or choose a set." : undefined;
}

type CounterProblems = Partial<Record<keyof CounterDraft, string>>;

export function countersOf(draft: CounterDraft): {
  counters?: CounterSpec;
  problems: CounterProblems;
} {
  if (draft.mode === "trace") return { problems: {} };
  const deep = draft.mode === "deep";
  const set = setOfDraft(draft);
  const launchSkip = deep ? 0n : parseLaunches(draft.launchSkip, 0n, 64n);
  const launchCount = parseLaunches(draft.launchCount, 1n, 32n);
  const counters = create(CounterSpecSchema, {
    set: set === NO_SET ? "" : set,
    metrics: draft.metrics,
    kernelPattern: draft.kernelPattern,
    nvtxRange: draft.nvtxRange,
    launchSkip,
    launchCount: Number(launchCount ?? 0),
    deep,
    source: draft.source === (set === "full") ? undefined : draft.source,
  });
  const problems = {
    metrics: metricsProblem(draft.metrics, set),
    launchSkip: launchSkip === undefined ? "Give a whole number." : undefined,
    launchCount: launchCount === undefined ? "Give a whole number from 1." : undefined,
  };
  return { counters, problems };
}

/** The flags of `warpline profile` that ask for the same. */
export function counterFlagsOf(spec: CounterSpec): string[] {
  const words = spec.deep ? ["--deep"] : [];
  const add = (flag: string, value: string) => value && words.push(flag, value);
  add("--set", spec.deep && setOf(spec) === "full" ? "" : setOf(spec));
  add("--metrics", spec.metrics.join(","));
  add("-k", spec.kernelPattern);
  add("--nvtx-range", spec.nvtxRange);
  add("--launch-skip", String(spec.launchSkip || ""));
  add("-c", String(spec.launchCount || ""));
  if (spec.source !== undefined) words.push(`--source=${spec.source}`);
  return words;
}
