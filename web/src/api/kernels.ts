// Each `report` must be an id, not a name: a report never changes, so an answer is fetched once.

import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Warpline } from "../gen/warpline/v1/api_pb";
import { call, callBinary } from "./client";

const PAGE_SIZE = 50;

export interface KernelFilter {
  pattern?: string;
  baseline?: string;
  measuredOnly?: boolean;
}

export function useKernels(report: string, filter: KernelFilter, size = PAGE_SIZE) {
  return useInfiniteQuery({
    queryKey: ["kernels", report, filter, size],
    queryFn: ({ pageParam: token, signal }) =>
      call(Warpline.method.listKernels, { report, ...filter, page: { size, token } }, signal),
    initialPageParam: "",
    getNextPageParam: (last) => last.nextPage || undefined,
    placeholderData: keepPreviousData,
    staleTime: Infinity,
  });
}

export interface KernelChoice {
  report: string;
  kernel: number;
  launch?: number;
  baseline?: string;
  baselineKernel?: number;
}

export function useKernel(choice: KernelChoice) {
  return useQuery({
    queryKey: ["kernel", choice],
    queryFn: ({ signal }) => callBinary(Warpline.method.getKernel, choice, signal),
    placeholderData: keepPreviousData,
    staleTime: Infinity,
    // Comparing two replies of 20,000 instructions costs more than it saves.
    structuralSharing: false,
  });
}
