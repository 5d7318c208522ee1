import { Button, Group } from "@mantine/core";
import { ChartGantt } from "lucide-react";
import { lazy, Suspense } from "react";
import { Link, Redirect } from "wouter";
import { hasStatus } from "../../api/client";
import { useReport } from "../../api/reports";
import { EmptyState } from "../../components/EmptyState";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { usePageTitle } from "../../components/usePageTitle";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { parseIndex } from "../../model/kernels";
import { kernelsHref, reportHref } from "../../model/links";
import { hasOnlyCounters, hasTimeline, nameOf, summaryOf } from "../../model/report";
import { TimelineView } from "../../timeline/TimelineView";
import { parsePipelineKey } from "../frames/view";
import { KernelsTab } from "../kernels/KernelsTab";
import { DeepProfileButton } from "../kernels/Measure";
import { NotFoundPage } from "../NotFoundPage";
import { Overview } from "./Overview";
import { parseTab, ReportHeader, type Tab } from "./ReportHeader";
import classes from "./ReportPage.module.css";

const KernelPage = lazy(async () => ({
  default: (await import("../kernels/KernelPage")).KernelPage,
}));

const PipelinePage = lazy(async () => ({
  default: (await import("../frames/pipeline/PipelinePage")).PipelinePage,
}));

const FramesTab = lazy(async () => ({ default: (await import("../frames/FramesTab")).FramesTab }));
const MemoryTab = lazy(async () => ({ default: (await import("../memory/MemoryTab")).MemoryTab }));
const CpuTab = lazy(async () => ({ default: (await import("../cpu/CpuTab")).CpuTab }));
const SqlTab = lazy(async () => ({ default: (await import("../sql/SqlTab")).SqlTab }));

interface Props {
  /** An id, a name or "latest". */
  reference: string;
  tab?: string;
  /** A kernel's id or a pipeline's key. */
  item?: string;
}

interface PlaceProps {
  report: Report;
  tab: Tab;
  kernel?: number;
  pipeline?: bigint;
}

export function ReportPage({ reference, tab, item }: Props) {
  const { data: report, error, refetch } = useReport(reference);
  const known = parseTab(tab);
  const kernel = tab === "kernels" ? parseIndex(item) : undefined;
  const pipeline = tab === "frames" ? parsePipelineKey(item) : undefined;
  if (!known || (item !== undefined && (kernel ?? pipeline) === undefined)) return <NotFoundPage />;
  if (hasStatus(error, 404)) {
    const detail = `This server has no report “${reference}”. It may have been deleted.`;
    return <NotFoundPage title="Report not found" detail={detail} />;
  }
  // A name or "latest" would lead a copied link to another report later.
  if (report && report.id !== reference) {
    const path = [reportHref(report.id), tab, item].filter(Boolean).join("/");
    return <Redirect replace href={path + location.search} />;
  }
  if (report && !tab && hasOnlyCounters(report)) {
    return <Redirect replace href={kernelsHref(report.id)} />;
  }
  if (report)
    return <LoadedReport report={report} tab={known} kernel={kernel} pipeline={pipeline} />;
  if (error) return <ErrorState title="The report did not load" error={error} retry={refetch} />;
  return <LoadingRows height={96} />;
}

function LoadedReport(props: PlaceProps) {
  const { report, tab, kernel, pipeline } = props;
  usePageTitle(nameOf(report));
  const fillsWindow = tab === "cpu" || (tab === "timeline" && hasTimeline(report));
  return (
    <div data-full-width className={fillsWindow ? classes.viewport : undefined}>
      <ReportHeader report={report} tab={tab} isBelowTab={(kernel ?? pipeline) !== undefined} />
      <div className={fillsWindow ? classes.filling : classes.overview}>
        <Content {...props} />
      </div>
    </div>
  );
}

function Content({ report, tab, kernel, pipeline }: PlaceProps) {
  if (tab === "overview") return <Overview report={report} />;
  if (tab === "timeline") {
    const View = hasTimeline(report) ? TimelineView : NoTimeline;
    return <View report={report} />;
  }
  if (tab === "memory" || tab === "cpu" || tab === "sql") {
    const View = { memory: MemoryTab, cpu: CpuTab, sql: SqlTab }[tab];
    return (
      <Suspense fallback={<LoadingRows height={40} />}>
        <View report={report} />
      </Suspense>
    );
  }
  if (tab === "frames") {
    return (
      <Suspense fallback={<LoadingRows height={96} />}>
        {pipeline === undefined ? (
          <FramesTab report={report} />
        ) : (
          <PipelinePage reportId={report.id} pipelineKey={pipeline} />
        )}
      </Suspense>
    );
  }
  if (kernel === undefined) return <KernelsTab report={report} />;
  return (
    <Suspense fallback={<LoadingRows height={96} />}>
      <KernelPage key={kernel} report={report} id={kernel} />
    </Suspense>
  );
}

function NoTimeline({ report }: { report: Report }) {
  if (summaryOf(report).totalsOnly) {
    return (
      <EmptyState
        icon={ChartGantt}
        color="gray"
        title="This report has no timeline"
        detail="It comes from a summary, which lists no events. Import the tool's trace of the run to see them."
      >
        <Button component={Link} href={reportHref(report.id)} size="xs" variant="default">
          See its tables
        </Button>
      </EmptyState>
    );
  }
  return (
    <EmptyState
      icon={ChartGantt}
      color="gray"
      title="This report has no timeline"
      detail="It holds hardware counters, for which kernels are replayed, and that would distort a timeline. A deep profile gives both."
    >
      <Group gap="xs">
        <Button component={Link} href={kernelsHref(report.id)} size="xs" variant="default">
          See its kernels
        </Button>
        <DeepProfileButton report={report} />
      </Group>
    </EmptyState>
  );
}
