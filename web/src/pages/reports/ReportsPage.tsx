import { Paper, Title } from "@mantine/core";
import { useReports } from "../../api/reports";
import { Copyable } from "../../components/Copyable";
import { EmptyState } from "../../components/EmptyState";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { LoadMore } from "../../components/LoadMore";
import { usePageTitle } from "../../components/usePageTitle";
import { countOf } from "../../format/units";
import { ReportsTable } from "./ReportsTable";

export function ReportsPage() {
  usePageTitle("Reports");
  return (
    <>
      <Title size="h3" mb="md">
        Reports
      </Title>
      <Paper withBorder>
        <Reports />
      </Paper>
    </>
  );
}

function Reports() {
  const query = useReports();
  if (!query.data) {
    return query.error ? (
      <ErrorState title="The reports did not load" error={query.error} retry={query.refetch} />
    ) : (
      <LoadingRows height={44} />
    );
  }

  const reports = query.data.pages.flatMap((page) => page.reports);
  if (reports.length === 0) {
    return (
      <EmptyState
        icon="timeline"
        title="No reports yet"
        detail="Profile a program, and its report appears here."
      >
        <Copyable text="warpline profile -- ./app" what="command" />
      </EmptyState>
    );
  }

  const count = countOf(reports.length, "report");
  return (
    <>
      <ReportsTable reports={reports} />
      <LoadMore query={query} shown={query.hasNextPage ? `The newest ${count}` : count} />
    </>
  );
}
