import type { MessageInitShape } from "@bufbuild/protobuf";
import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import {
  Warpline,
  type ListReportsRequestSchema,
  type Report,
  type UpdateReportRequestSchema,
} from "../gen/warpline/v1/api_pb";
import { queryClient } from "./cache";
import { call, hasStatus } from "./client";

const REFRESH_MS = 15_000;
const INDEXING_REFRESH_MS = 200;

/** Resolves when the lists on the page are up to date. */
export function reportsChanged(): Promise<void> {
  void queryClient.invalidateQueries({ queryKey: ["report"] });
  return queryClient.invalidateQueries({ queryKey: ["reports"] });
}

/** `key` stands for the request, whose 64-bit numbers cannot be part of a query's key. */
export function useReportPage(
  key: string,
  request: MessageInitShape<typeof ListReportsRequestSchema>,
) {
  return useQuery({
    queryKey: ["reports", "page", key],
    queryFn: ({ signal }) => call(Warpline.method.listReports, request, signal),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) =>
      state.data?.unsearched && !state.error ? INDEXING_REFRESH_MS : REFRESH_MS,
  });
}

export function useFilterChoices(tagText: string) {
  return useQuery({
    queryKey: ["reports", "choices", tagText],
    queryFn: ({ signal }) => call(Warpline.method.listFilterChoices, { tagText }, signal),
    placeholderData: keepPreviousData,
  });
}

export function useUpdateReport() {
  return useMutation({
    mutationFn: (request: MessageInitShape<typeof UpdateReportRequestSchema>) =>
      call(Warpline.method.updateReport, request),
    onSuccess: reportsChanged,
  });
}

/** Stops at the first failure. A report that is already gone is none, so it can be tried again. */
export function useDeleteReports() {
  return useMutation({
    async mutationFn(reports: Report[]) {
      for (const { id } of reports) {
        await call(Warpline.method.deleteReport, { report: id }).catch((error: unknown) => {
          if (!hasStatus(error, 404)) throw error;
        });
      }
    },
    onSettled: reportsChanged,
  });
}
