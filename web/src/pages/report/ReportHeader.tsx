import { Button, Group, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { ChartGantt, Download, Gauge, GitCompareArrows, Pin, PinOff, RotateCw } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { useSearch } from "wouter/use-browser-location";
import { useUpdateReport } from "../../api/catalog";
import { downloadReport } from "../../api/download";
import { useMayOperate } from "../../api/session";
import { FlagBadges } from "../../components/ReportBadges";
import { formatBytes } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { compareHref, reportHref } from "../../model/links";
import { nameOf } from "../../model/report";
import { timelineHref } from "../../timeline/location";
import classes from "./ReportPage.module.css";

const ACTION = { variant: "default", size: "xs" } as const;

export function ReportHeader({ report, onTimeline }: { report: Report; onTimeline: boolean }) {
  const mayOperate = useMayOperate();
  const hasCommand = Boolean(report.origin?.command.length);
  return (
    <div className={classes.header}>
      <h1 className={classes.title} title={nameOf(report)}>
        {nameOf(report)}
      </h1>
      <Tabs reportId={report.id} onTimeline={onTimeline} />
      <FlagBadges report={report} />
      <Group gap={6} ml="auto" py={6}>
        <Button
          {...ACTION}
          component={Link}
          href={compareHref("", report.id)}
          leftSection={<GitCompareArrows size={14} />}
        >
          Compare
        </Button>
        <DownloadButton report={report} />
        {mayOperate && <PinButton report={report} />}
        {mayOperate && hasCommand && (
          <Button
            {...ACTION}
            component={Link}
            href={`/runs/new?from=${report.id}`}
            leftSection={<RotateCw size={14} />}
          >
            Run again
          </Button>
        )}
      </Group>
    </div>
  );
}

/** Each tab leads back to the view in which it was left. */
function Tabs({ reportId, onTimeline }: { reportId: string; onTimeline: boolean }) {
  const [queries, setQueries] = useState({ overview: "", timeline: "" });
  const search = useSearch();
  const current = onTimeline ? "timeline" : "overview";
  if (queries[current] !== search) setQueries({ ...queries, [current]: search });
  return (
    <nav aria-label="Report" className={classes.tabs}>
      <Link
        href={reportHref(reportId) + queries.overview}
        aria-current={onTimeline ? undefined : "page"}
      >
        <Gauge size={16} />
        Overview
      </Link>
      <Link
        href={timelineHref(reportId) + queries.timeline}
        aria-current={onTimeline ? "page" : undefined}
      >
        <ChartGantt size={16} />
        Timeline
      </Link>
    </nav>
  );
}

function PinButton({ report: { id, pinned } }: { report: Report }) {
  const update = useUpdateReport();
  const Icon = pinned ? PinOff : Pin;
  return (
    <>
      <Button
        {...ACTION}
        loading={update.isPending}
        title="The server's retention spares a pinned report"
        leftSection={<Icon size={14} />}
        onClick={() => update.mutate({ report: id, pinned: !pinned })}
      >
        {pinned ? "Unpin" : "Pin"}
      </Button>
      <Failure error={update.error} />
    </>
  );
}

function Failure({ error }: { error: Error | null }) {
  return (
    error && (
      <Text role="alert" size="xs" c="var(--mantine-color-error)">
        {error.message}
      </Text>
    )
  );
}

function DownloadButton({ report }: { report: Report }) {
  const [share, setShare] = useState(0);
  const download = useMutation({
    mutationFn: () => downloadReport(report, setShare),
    onSettled: () => setShare(0),
  });
  return (
    <>
      <Button
        {...ACTION}
        disabled={download.isPending}
        title={`The report's file, ${formatBytes(report.fileBytes)}`}
        leftSection={<Download size={14} />}
        onClick={() => download.mutate()}
      >
        {download.isPending ? `Downloading ${Math.floor(share * 100)}%` : "Download"}
      </Button>
      <Failure error={download.error} />
    </>
  );
}
