import { Text } from "@mantine/core";
import { ChartGantt, Cpu, Table2, TrendingUp } from "lucide-react";
import { useStats } from "../../api/analysis";
import { useRecentReports } from "../../api/comparisons";
import { DataTable } from "../../components/DataTable";
import { EmptyState } from "../../components/EmptyState";
import { ErrorState } from "../../components/ErrorState";
import { IconLink } from "../../components/IconLink";
import { LoadingRows } from "../../components/LoadingRows";
import { LoadMore } from "../../components/LoadMore";
import { useViewParams } from "../../components/useViewParams";
import { countOf, formatCount } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { Subject } from "../../gen/warpline/v1/comparison_pb";
import type { Row } from "../../gen/warpline/v1/statistics_pb";
import { kernelsHref, searchHref, spanHref, trendHref } from "../../model/links";
import { eventName, subjectOfRow, type StatsTab } from "../../model/stats";
import { FILTER_KEYS, type StatsFilter } from "../../model/statsFilter";
import { seriesTags } from "../../model/subjects";

/** As many as leave a name room on a laptop. */
const USUAL_COLUMNS = 10;

interface Props {
  report: Report;
  tab: StatsTab;
  filter: StatsFilter;
}

export function StatsTable({ report, tab, filter }: Props) {
  const [params] = useViewParams();
  const query = useStats(report.id, tab.name, filter);
  const tags = seriesTags(report, useRecentReports().data ?? []);
  const pages = query.data?.pages ?? [];
  if (!pages[0]) {
    return query.error ? (
      <ErrorState title="The table did not load" error={query.error} retry={query.refetch} />
    ) : (
      <LoadingRows height={28} />
    );
  }

  const { columns, totalRows, notes } = pages[0];
  const rows = pages.flatMap((page) => page.rows);
  const remarks = (tab.legend && rows.length > 0 ? [tab.legend, ...notes] : notes).map((note) => (
    <Text key={note} role="note" size="xs" c="dimmed" px="md" pt="xs">
      {note}
    </Text>
  ));
  if (rows.length === 0) {
    const [title, detail] = FILTER_KEYS.some((key) => params.has(key))
      ? ["Nothing matches", `No ${tab.events} pass these filters.`]
      : ["Nothing recorded", `This report holds no ${tab.events}.`];
    return (
      <>
        {remarks}
        <EmptyState icon={Table2} color="gray" title={title} detail={detail} />
      </>
    );
  }

  function linksOf({ cells }: Row) {
    const valueOf = (key: string) => cells[columns.findIndex((c) => c.key === key)]?.value.value;
    const name = eventName(String(valueOf("name") ?? ""));
    const [startNs, durationNs] = [valueOf("start_ns"), valueOf("duration_ns")];
    const href =
      typeof startNs === "bigint" && typeof durationNs === "bigint"
        ? spanHref(report.id, { startNs, endNs: startNs + durationNs })
        : searchHref(report.id, name);
    const onTimeline = !report.summary?.totalsOnly && (
      <IconLink href={href} label="Find on the timeline" icon={ChartGantt} />
    );
    if (tab.links) return tab.links === "timeline" && onTimeline;
    const subject = subjectOfRow(tab, name, valueOf("category"));
    return (
      <>
        {subject === Subject.KERNEL && (
          <IconLink href={kernelsHref(report.id, { name })} label="Look inside it" icon={Cpu} />
        )}
        {onTimeline}
        <IconLink href={trendHref(tags, subject, name)} label="See its trend" icon={TrendingUp} />
      </>
    );
  }

  const total = countOf(totalRows, "row");
  return (
    <>
      {remarks}
      <DataTable
        label={tab.label}
        columns={columns}
        rows={rows}
        mostColumns={params.has("columns") ? undefined : USUAL_COLUMNS}
        linksOf={linksOf}
      />
      <LoadMore
        query={query}
        shown={query.hasNextPage ? `${formatCount(rows.length)} of ${total}` : total}
      />
    </>
  );
}
