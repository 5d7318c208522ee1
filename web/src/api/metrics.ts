import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Warpline } from "../gen/warpline/v1/api_pb";
import { call } from "./client";

const PAGE_SIZE = 50;

export function useMetrics(host: string, gpu: string, text: string) {
  return useInfiniteQuery({
    queryKey: ["metrics", host, gpu, text],
    queryFn: ({ pageParam: token, signal }) =>
      call(
        Warpline.method.listMetrics,
        { host, gpu, text, page: { size: PAGE_SIZE, token } },
        signal,
      ),
    initialPageParam: "",
    getNextPageParam: (last) => last.nextPage || undefined,
    placeholderData: keepPreviousData,
    staleTime: Infinity,
  });
}

/** What can follow a metric's name in a request, such as ".sum". */
export function useSuffixes(host: string, gpu: string, name: string) {
  async function fetchSuffixes({ signal }: { signal: AbortSignal }) {
    const request = { host, gpu, text: name, page: { size: 1 } };
    const [first] = (await call(Warpline.method.listMetrics, request, signal)).metrics;
    return first?.name === name ? first.suffixes : [];
  }
  const queryKey = ["suffixes", host, gpu, name];
  return useQuery({ queryKey, queryFn: fetchSuffixes, staleTime: Infinity });
}
