import { useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { Warpline, type Run } from "../gen/warpline/v1/api_pb";
import { call, hasStatus } from "./client";

const PAGE_SIZE = 50;
const REFRESH_MS = 2000;
const PAST_ALL_OUTPUT = 2n ** 62n;

export function useRuns() {
  return useInfiniteQuery({
    queryKey: ["runs"],
    queryFn: ({ pageParam: token, signal }) =>
      call(Warpline.method.listRuns, { page: { size: PAGE_SIZE, token } }, signal),
    initialPageParam: "",
    getNextPageParam: (last) => last.nextPage || undefined,
    // Each refresh fetches every page that is shown.
    refetchInterval: (query) => REFRESH_MS * (query.state.data?.pages.length ?? 1),
  });
}

/** A run without its output; undefined if there is none of that id. */
export async function findRun(id: string, signal: AbortSignal): Promise<Run | undefined> {
  try {
    const request = { run: id, outputOffset: PAST_ALL_OUTPUT };
    return (await call(Warpline.method.watchRun, request, signal)).run;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

export function useCancelRun(run: string) {
  return useMutation({
    mutationFn: (force: boolean) => call(Warpline.method.cancelRun, { run, force }),
  });
}
