import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Warpline, type Report } from "../gen/warpline/v1/api_pb";
import { seriesTags, subjectOf, tagMapOf, tagText, type TrendView } from "../model/subjects";
import { useFilterChoices } from "./catalog";
import { call } from "./client";
import { useReport } from "./reports";

const RECENT_REPORTS = 100;
const LARGEST_PAGE = 1000;

/** The newest reports, or the newest that the search finds for `text`. */
export function useRecentReports(text = "") {
  return useQuery({
    queryKey: ["reports", "recent", text],
    queryFn: ({ signal }) =>
      call(
        Warpline.method.listReports,
        { filter: { text }, page: { size: RECENT_REPORTS } },
        signal,
      ),
    select: (response) => response.reports,
    placeholderData: keepPreviousData,
  });
}

/** The tags of a report's trend. Empty until they are known. */
export function useSeriesTags(reportId: string): string[] {
  const [report, recent] = [useReport(reportId).data, useRecentReports().data];
  return report && recent ? seriesTags(report, recent) : [];
}

export function useNewestWithTags(tags: string[]): Report | undefined {
  return useQuery({
    queryKey: ["reports", "newest", tags],
    queryFn: ({ signal }) =>
      call(Warpline.method.findReports, { tags: tagMapOf(tags), page: { size: 1 } }, signal),
  }).data?.reports[0];
}

/** The tags in use, commonest first, as suggestions: empty until they come, and if they fail to. */
export function useTags(): { tag: string; count: number }[] {
  const { data } = useFilterChoices("");
  return (data?.tags ?? []).map(({ key, value, reportCount }) => ({
    tag: tagText(key, value),
    count: Number(reportCount),
  }));
}

/** With the differences of all its pages, since a kind's first row may be on any of them. */
export function useComparison(baseReports: string[], newReports: string[], range: string) {
  return useQuery({
    queryKey: ["comparison", baseReports, newReports, range],
    async queryFn({ signal }) {
      const fetchPage = (token: string) =>
        call(
          Warpline.method.compareReports,
          { baseReports, newReports, range, page: { size: LARGEST_PAGE, token } },
          signal,
        );
      const comparison = await fetchPage("");
      while (comparison.nextPage) {
        const { differences, nextPage } = await fetchPage(comparison.nextPage);
        comparison.differences.push(...differences);
        comparison.nextPage = nextPage;
      }
      return comparison;
    },
    refetchOnWindowFocus: false,
  });
}

export function useTrend(view: TrendView) {
  const { subject, table, isPeak } = subjectOf(view.subject);
  const request = {
    tags: tagMapOf(view.tags),
    subject,
    name: table ? view.name : "",
    range: isPeak ? "" : view.range,
  };
  return useInfiniteQuery({
    queryKey: ["trend", request],
    queryFn: ({ pageParam: token, signal }) =>
      call(Warpline.method.getTrend, { ...request, page: { token } }, signal),
    initialPageParam: "",
    getNextPageParam: (last) => last.nextPage || undefined,
    refetchOnWindowFocus: false,
  });
}
