import { skipToken, useQuery } from "@tanstack/react-query";
import { Warpline } from "../gen/warpline/v1/api_pb";
import { call } from "./client";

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
