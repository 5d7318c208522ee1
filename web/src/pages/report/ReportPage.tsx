import { Stack } from "@mantine/core";
import { hasStatus } from "../../api/client";
import { useReport } from "../../api/reports";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { usePageTitle } from "../../components/usePageTitle";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { nameOf, summaryOf } from "../../model/report";
import { NotFoundPage } from "../NotFoundPage";
import { Caveats } from "./Caveats";
import { Overview } from "./Overview";
import { ReportHeader } from "./ReportHeader";
import { StatsTabs } from "./StatsTabs";

/** `reference` is an id, a name or "latest". */
export function ReportPage({ reference }: { reference: string }) {
  const { data: report, error, refetch } = useReport(reference);
  if (hasStatus(error, 404)) {
    const detail = `This server has no report “${reference}”. It may have been deleted.`;
    return <NotFoundPage title="Report not found" detail={detail} />;
  }
  if (report) return <LoadedReport report={report} />;
  if (error) return <ErrorState title="The report did not load" error={error} retry={refetch} />;
  return <LoadingRows height={96} />;
}

function LoadedReport({ report }: { report: Report }) {
  usePageTitle(nameOf(report));
  const summary = summaryOf(report);
  return (
    <Stack>
      <ReportHeader report={report} />
      <Caveats report={report} />
      <Overview summary={summary} />
      <StatsTabs reportId={report.id} summary={summary} />
    </Stack>
  );
}
