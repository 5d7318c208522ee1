import type { MessageInitShape } from "@bufbuild/protobuf";
import { useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { Warpline } from "../gen/warpline/v1/api_pb";
import type { CreateWatchRequestSchema } from "../gen/warpline/v1/live_pb";
import { queryClient } from "./cache";
import { call } from "./client";

const WATCHES_KEY = ["watches"];
const REFRESH_MS = 2000;

const refresh = () => queryClient.invalidateQueries({ queryKey: WATCHES_KEY });

export function useWatches() {
  return useInfiniteQuery({
    queryKey: WATCHES_KEY,
    queryFn: ({ pageParam: token, signal }) =>
      call(Warpline.method.listWatches, { page: { token } }, signal),
    initialPageParam: "",
    getNextPageParam: (last) => last.nextPage || undefined,
    // Each refresh fetches every page that is shown.
    refetchInterval: (query) => REFRESH_MS * (query.state.data?.pages.length ?? 1),
  });
}

export function useCreateWatch() {
  return useMutation({
    mutationFn: (request: MessageInitShape<typeof CreateWatchRequestSchema>) =>
      call(Warpline.method.createWatch, request),
    onSuccess: refresh,
  });
}

export function useDeleteWatch() {
  return useMutation({
    mutationFn: (watch: string) => call(Warpline.method.deleteWatch, { watch }),
    onSuccess: refresh,
  });
}
