import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Warpline } from "../gen/warpline/v1/api_pb";
import { call } from "./client";

const PAGE_SIZE = 50;

const paging = {
  initialPageParam: "",
  getNextPageParam: (last: { nextPage: string }) => last.nextPage || undefined,
};

export function useReports() {
  return useInfiniteQuery({
    queryKey: ["reports"],
    queryFn: ({ pageParam: token, signal }) =>
      call(Warpline.method.listReports, { page: { size: PAGE_SIZE, token } }, signal),
    ...paging,
  });
}

/** `report` is an id, a name or "latest". */
export function useReport(report: string) {
  return useQuery({
    queryKey: ["report", report],
    queryFn: ({ signal }) => call(Warpline.method.getReport, { report }, signal),
    // "latest" must not turn into another report under the reader's eyes.
    refetchOnWindowFocus: false,
  });
}

/** `id` must be an id: its tables never change, so they are fetched once. */
export function useStats(id: string, table: string) {
  return useInfiniteQuery({
    queryKey: ["stats", id, table],
    queryFn: ({ pageParam: token, signal }) =>
      call(
        Warpline.method.getStats,
        { report: id, table, page: { size: PAGE_SIZE, token } },
        signal,
      ),
    staleTime: Infinity,
    ...paging,
  });
}
