// Each `report` must be an id, not a name: a report never changes, so an answer is fetched once.

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Warpline } from "../gen/warpline/v1/api_pb";
import { call, callBinary } from "./client";

/** Both ends belong to it. */
export interface FrameRange {
  first: number;
  last: number;
}

/**
 * All of a series' frames, or those of `range`. The last answer stays while the next loads, so each
 * comes with what was asked.
 */
export function useFrames(report: string, series = 0, range?: FrameRange) {
  const request = {
    report,
    series,
    firstFrame: BigInt(range?.first ?? 0),
    frameCount: BigInt(range ? range.last - range.first + 1 : 0),
  };
  return useQuery({
    queryKey: ["frames", report, series, range],
    queryFn: async ({ signal }) => ({
      series,
      range,
      frames: await callBinary(Warpline.method.getFrames, request, signal),
    }),
    placeholderData: keepPreviousData,
    staleTime: Infinity,
    structuralSharing: false,
  });
}

/** The longest series of process `pid`, which need not be the report's: a compositor has more. */
export function useFramesOfProcess(report: string, pid: number | undefined) {
  const all = useFrames(report).data?.frames.series ?? [];
  const series = all.findIndex((one) => one.pid === pid);
  return useFrames(report, Math.max(series, 0));
}

export function usePipeline(report: string, key: bigint) {
  return useQuery({
    queryKey: ["pipeline", report, String(key)],
    queryFn: ({ signal }) => call(Warpline.method.getPipeline, { report, key }, signal),
    staleTime: Infinity,
  });
}

export function useShader(report: string, hash: string) {
  return useQuery({
    queryKey: ["shader", report, hash],
    queryFn: ({ signal }) => callBinary(Warpline.method.getShader, { report, hash }, signal),
    staleTime: Infinity,
  });
}
