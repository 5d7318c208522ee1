import { useQuery } from "@tanstack/react-query";
import { Warpline } from "../gen/warpline/v1/api_pb";
import { call } from "./client";

const POINTS = 300;
const FASTEST_REFRESH_MS = 2000;
const SLOWEST_REFRESH_MS = 30_000;

/** The last `seconds` of a host's GPUs, asked for again about as often as a point is added. */
export function useHistory(host: string, seconds: number, enabled: boolean) {
  const request = { host, spanNs: BigInt(seconds) * 1_000_000_000n, points: POINTS };
  const pointMs = (seconds * 1000) / POINTS;
  return useQuery({
    queryKey: ["history", host, seconds],
    queryFn: ({ signal }) => call(Warpline.method.getHostHistory, request, signal),
    enabled,
    refetchInterval: Math.min(Math.max(pointMs, FASTEST_REFRESH_MS), SLOWEST_REFRESH_MS),
    placeholderData: (earlier, query) => (query?.queryKey[1] === host ? earlier : undefined),
  });
}
