import { useQuery } from "@tanstack/react-query";
import { Warpline } from "../gen/warpline/v1/api_pb";
import { call } from "./client";

const RECENT_REPORTS = 100;

export function useRecentReports() {
  return useQuery({
    queryKey: ["reports", "recent"],
    queryFn: ({ signal }) =>
      call(Warpline.method.listReports, { page: { size: RECENT_REPORTS } }, signal),
    select: (response) => response.reports,
  });
}
