import { skipToken, useInfiniteQuery, useQuery } from "@tanstack/react-query";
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

/** `report` is an id, a name or "latest". Without one, nothing is asked. */
export function useReport(report: string | undefined) {
  return useQuery({
    queryKey: ["report", report],
    queryFn: report
      ? ({ signal }) => call(Warpline.method.getReport, { report }, signal)
      : skipToken,
    // "latest" must not turn into another report under the reader's eyes.
    refetchOnWindowFocus: false,
  });
}
