// What the server works out from one report. Each `id` must be an id, not a name: a report never
// changes, so an answer is fetched once.

import { skipToken, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Warpline, type Report } from "../gen/warpline/v1/api_pb";
import { formatCell, isForeseen, namesIn, type FilledTables } from "../model/stats";
import type { StatsFilter } from "../model/statsFilter";
import { Unit } from "../gen/warpline/v1/statistics_pb";
import { call } from "./client";

const PAGE_SIZE = 50;
const MAX_TABLES = 1000;
const MAX_SUGGESTIONS = 200;

/** Asks nothing without an `id`. */
export function useDiagnosis(id: string | undefined, range: string, gpu: string) {
  return useQuery({
    queryKey: ["diagnosis", id, range, gpu],
    // No signal: a reader who visits the timeline meanwhile should not have to wait anew.
    queryFn: id ? () => call(Warpline.method.diagnose, { report: id, range, gpu }) : skipToken,
    staleTime: Infinity,
    refetchOnWindowFocus: false,
  });
}

export function useStats(id: string, table: string, filter: StatsFilter) {
  const { startNs, endNs, ...rest } = filter;
  return useInfiniteQuery({
    queryKey: ["stats", id, table, rest, String(startNs), String(endNs)],
    queryFn: ({ pageParam: token, signal }) =>
      call(
        Warpline.method.getStats,
        { report: id, table, filter, page: { size: PAGE_SIZE, token } },
        signal,
      ),
    initialPageParam: "",
    getNextPageParam: (last) => last.nextPage || undefined,
    staleTime: Infinity,
  });
}

/**
 * Which tables of another tool's report have rows. Beside traced GPU work, it asks only for those
 * that the summary does not foresee.
 */
export function useFilledTables({ id, origin, summary }: Report) {
  async function fetchFilled({ signal }: { signal: AbortSignal }): Promise<FilledTables> {
    const get = (table: string, size: number) =>
      call(Warpline.method.getStats, { report: id, table, page: { size } }, signal);
    const complete = !summary?.headline;
    const tables = [];
    for (const { cells } of (await get("", MAX_TABLES)).rows) {
      const [name = "", title = "", kind] = cells.map((cell) => formatCell(cell, Unit.TEXT));
      const isSource = kind === "source";
      if (!complete && isForeseen(name)) continue;
      if (isSource || (await get(name, 1)).totalRows > 0n) tables.push({ name, title, isSource });
    }
    return { tables, complete };
  }
  const queryFn = origin?.tool ? fetchFilled : skipToken;
  return useQuery({ queryKey: ["filled", id], queryFn, staleTime: Infinity });
}

/** The names in a table's first rows, as suggestions: empty until they come, and if they fail to. */
export function useNames(id: string | undefined, table: string): string[] {
  async function fetchNames({ signal }: { signal: AbortSignal }) {
    const request = { report: id, table, page: { size: MAX_SUGGESTIONS } };
    const { columns, rows } = await call(Warpline.method.getStats, request, signal);
    return namesIn(table, columns, rows);
  }
  const queryFn = id ? fetchNames : skipToken;
  return useQuery({ queryKey: ["names", id, table], queryFn, staleTime: Infinity }).data ?? [];
}
