import { Redirect } from "wouter";
import { hasStatus } from "../../api/client";
import { useReport } from "../../api/reports";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { usePageTitle } from "../../components/usePageTitle";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { reportHref } from "../../model/links";
import { nameOf } from "../../model/report";
import { TimelineView } from "../../timeline/TimelineView";
import { NotFoundPage } from "../NotFoundPage";
import { Overview } from "./Overview";
import { ReportHeader } from "./ReportHeader";
import classes from "./ReportPage.module.css";

/** `reference` is an id, a name or "latest". */
export function ReportPage({ reference, tab }: { reference: string; tab?: string }) {
  const { data: report, error, refetch } = useReport(reference);
  if (tab !== undefined && tab !== "timeline") return <NotFoundPage />;
  if (hasStatus(error, 404)) {
    const detail = `This server has no report “${reference}”. It may have been deleted.`;
    return <NotFoundPage title="Report not found" detail={detail} />;
  }
  // A name or "latest" would lead a copied link to another report later.
  if (report && report.id !== reference) {
    return (
      <Redirect
        replace
        href={`${reportHref(report.id)}${tab ? `/${tab}` : ""}${location.search}`}
      />
    );
  }
  if (report) return <LoadedReport report={report} onTimeline={tab === "timeline"} />;
  if (error) return <ErrorState title="The report did not load" error={error} retry={refetch} />;
  return <LoadingRows height={96} />;
}

function LoadedReport({ report, onTimeline }: { report: Report; onTimeline: boolean }) {
  usePageTitle(nameOf(report));
  return (
    <div data-full-width className={onTimeline ? classes.viewport : undefined}>
      <ReportHeader report={report} onTimeline={onTimeline} />
      {onTimeline ? (
        <div className={classes.timeline}>
          <TimelineView report={report} />
        </div>
      ) : (
        <div className={classes.overview}>
          <Overview report={report} />
        </div>
      )}
    </div>
  );
}
