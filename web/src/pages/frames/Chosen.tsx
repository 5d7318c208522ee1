import { Button, Group, Text } from "@mantine/core";
import { ChartGantt, X, ZoomOut } from "lucide-react";
import { Link } from "wouter";
import type { FrameRange } from "../../api/frames";
import { useViewParams } from "../../components/useViewParams";
import { capitalize } from "../../format/sentence";
import { countOf, formatDuration, formatInterval } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import type { FrameStatistics } from "../../gen/warpline/v1/frames_pb";
import { spanHref } from "../../model/links";
import { hasTimeline } from "../../model/report";
import { describeRange, readChoice } from "./view";

const ACTION = { size: "xs", variant: "default" } as const;

function factsOf(s: FrameStatistics): string {
  const [start, end] = formatInterval(s.startNs, s.endNs);
  const isTimed = s.endNs > 0n;
  const facts =
    s.count === 1n
      ? [
          formatDuration(s.meanNs),
          s.gpuBusyMeanNs !== undefined && `GPU busy ${formatDuration(s.gpuBusyMeanNs)}`,
          s.cpuBusyMeanNs !== undefined && `CPU busy ${formatDuration(s.cpuBusyMeanNs)}`,
          isTimed && `${start} into the run`,
        ]
      : [countOf(s.count, "frame"), isTimed && `${start} to ${end} into the run`];
  return facts.filter(Boolean).join(" · ");
}

interface Props {
  report: Report;
  range?: FrameRange;
  statistics?: FrameStatistics;
}

/** Which frames the tables are about, and the ways on from there. */
export function Chosen({ report, range, statistics }: Props) {
  const [params, change] = useViewParams();
  const choice = readChoice(params);
  return (
    <Group
      role="group"
      aria-label="Chosen frames"
      gap="xs"
      mt="xs"
      px="sm"
      py={8}
      mih={46}
      bg="var(--color-page)"
      bdrs="md"
    >
      <Text size="sm" fw={600}>
        {capitalize(describeRange(range))}
      </Text>
      <Text size="sm" c="dimmed" mr="auto">
        {statistics && factsOf(statistics)}
      </Text>
      {choice.frame !== undefined && (
        <Button {...ACTION} leftSection={<X size={14} />} onClick={() => change({ frame: "" })}>
          Clear the frame
        </Button>
      )}
      {choice.range && (
        <Button
          {...ACTION}
          leftSection={<ZoomOut size={14} />}
          onClick={() => change({ frames: "", frame: "" })}
        >
          Show all frames
        </Button>
      )}
      {statistics && statistics.endNs > 0n && hasTimeline(report) && (
        <Button
          {...ACTION}
          variant="light"
          component={Link}
          href={spanHref(report.id, statistics)}
          leftSection={<ChartGantt size={14} />}
        >
          Show on the timeline
        </Button>
      )}
    </Group>
  );
}
