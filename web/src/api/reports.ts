import { skipToken, useQuery } from "@tanstack/react-query";
import { Warpline } from "../gen/warpline/v1/api_pb";
import { call, hasStatus } from "./client";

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

/** A run keeps the id of its report after the report is deleted. */
export function useIsDeleted(report: string | undefined): boolean {
  return hasStatus(useReport(report).error, 404);
}
