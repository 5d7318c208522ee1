import { Paper, Tabs, Text } from "@mantine/core";
import { useSearchParams } from "wouter";
import { useStats } from "../../api/reports";
import { DataTable } from "../../components/DataTable";
import { EmptyState } from "../../components/EmptyState";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { LoadMore } from "../../components/LoadMore";
import { countOf, formatCount } from "../../format/units";
import type { Summary } from "../../gen/warpline/v1/api_pb";
import { chooseTab, STATS_TABS, type StatsTab } from "../../model/stats";

export function StatsTabs({ reportId, summary }: { reportId: string; summary: Summary }) {
  const [search, setSearch] = useSearchParams();
  const selected = chooseTab(search.get("table"), summary);

  function select(table: string | null) {
    if (!table) return;
    const next = new URLSearchParams(search);
    next.set("table", table);
    // Back should leave the report, not step through its tabs.
    setSearch(next, { replace: true });
  }

  return (
    <Paper component="section" aria-label="Statistics" withBorder>
      <Tabs value={selected.name} onChange={select} keepMounted={false}>
        <Tabs.List>
          {STATS_TABS.map((tab) => (
            <Tabs.Tab key={tab.name} value={tab.name} py="sm" fw={500}>
              {tab.label}{" "}
              {tab.count && (
                <Text span size="xs" c="dimmed" ml={4} lh={1}>
                  {formatCount(tab.count(summary))}
                </Text>
              )}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {STATS_TABS.map((tab) => (
          <Tabs.Panel key={tab.name} value={tab.name}>
            <Stats reportId={reportId} tab={tab} />
          </Tabs.Panel>
        ))}
      </Tabs>
    </Paper>
  );
}

function Stats({ reportId, tab }: { reportId: string; tab: StatsTab }) {
  const query = useStats(reportId, tab.name);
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
  if (rows.length === 0) {
    const detail = `This report holds no ${tab.events}.`;
    return <EmptyState icon="timeline" color="gray" title="Nothing recorded" detail={detail} />;
  }

  const total = countOf(totalRows, "row");
  return (
    <>
      {notes.map((note) => (
        <Text key={note} size="sm" c="dimmed" px="md" pt="sm">
          {note}
        </Text>
      ))}
      <DataTable label={tab.label} columns={columns} rows={rows} />
      <LoadMore
        query={query}
        shown={query.hasNextPage ? `${formatCount(rows.length)} of ${total}` : total}
      />
    </>
  );
}
