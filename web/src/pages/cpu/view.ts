// What the address asks the CPU tab for.
import { create } from "@bufbuild/protobuf";
import {
  FlameTime,
  GetFlameRequestSchema,
  type GetFlameRequest,
} from "../../gen/warpline/v1/flame_pb";
import { FILTER_KEYS, readFilter } from "../../model/statsFilter";

export const VIEWS = [
  { value: "graph", label: "Flame graph" },
  { value: "top-down", label: "Top-down" },
  { value: "bottom-up", label: "Bottom-up" },
  { value: "functions", label: "Functions" },
] as const;
export type View = (typeof VIEWS)[number]["value"];

export const TIMES = [
  { value: "running", label: "Running", time: FlameTime.RUNNING },
  { value: "blocked", label: "Blocked", time: FlameTime.BLOCKED },
  { value: "both", label: "Both", time: FlameTime.BOTH },
] as const;

/** The parameters that leave time out. */
export const NARROWING_KEYS = [...FILTER_KEYS, "threads", "idle"];

export function viewOf(params: URLSearchParams): View {
  return VIEWS.find(({ value }) => value === params.get("view"))?.value ?? "graph";
}

/** Without samples, only blocked time has stacks. */
export function timeOf(params: URLSearchParams, hasSamples: boolean) {
  return TIMES.find(({ value }) => value === params.get("time")) ?? TIMES[hasSamples ? 0 : 1];
}

export function listOf(params: URLSearchParams, key: string): string[] {
  return [...new Set((params.get(key) ?? "").split(/[\s,]+/).filter(Boolean))];
}

/** Either a request, or the first parameter that cannot be read. */
export function readRequest(
  report: string,
  hasSamples: boolean,
  params: URLSearchParams,
): { request?: GetFlameRequest; problem?: { key: string; message: string } } {
  const { filter, problem } = readFilter(params);
  if (problem) return { problem };
  const threads = listOf(params, "threads");
  if (!threads.every((thread) => /^\d+$/.test(thread) && Number(thread) < 2 ** 32)) {
    const message = `“${params.get("threads")}” is not a list of thread ids.`;
    return { problem: { key: "threads", message } };
  }
  const request = create(GetFlameRequestSchema, {
    report,
    filter,
    threads: threads.map(Number),
    gpuIdleOnly: params.has("idle"),
    time: timeOf(params, hasSamples).time,
    pythonOnly: params.has("python"),
    byLine: params.has("lines"),
    byThread: params.has("by_thread"),
    bottomUp: viewOf(params) === "bottom-up",
    baseline: params.get("baseline") ?? "",
  });
  return { request };
}
