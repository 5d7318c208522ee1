import "@mantine/charts/styles.css";

import { LineChart } from "@mantine/charts";
import { Box, Button, Group, Paper, Text, Title } from "@mantine/core";
import { GitCompareArrows, SearchX } from "lucide-react";
import { Link } from "wouter";
import { EmptyState } from "../../components/EmptyState";
import { useViewParams } from "../../components/useViewParams";
import { dateOf, formatDate } from "../../format/dates";
import { formatBytes, formatDuration } from "../../format/units";
import { Subject } from "../../gen/warpline/v1/comparison_pb";
import { formatPercentChange } from "../../model/differences";
import { compareHref, reportHref } from "../../model/links";
import { shownName, subjectOf, type TrendView } from "../../model/subjects";
import { figureOf, formatFigure, ticksFor, type Entry } from "../../model/trend";

const LINE = "var(--color-kernel)";
const MAX_TICK_LENGTH = 18;
const WHEN_A_TIME_COUNTS = "Only what happens within a step counts, so start-up does not.";
const WHEN_A_PEAK_COUNTS = "A peak needs all of a program's allocations.";

function titleOf({ subject, name }: TrendView): string {
  const { label, table } = subjectOf(subject);
  if (!table) return label;
  return name ? `${label} ${shownName(subject, name)}` : `Every ${label.toLowerCase()}, added up`;
}

function meaningOf({ subject }: TrendView): string {
  if (subjectOf(subject).isPeak) return "The most that each run had allocated at once.";
  if (subject === Subject.FAST_STEP) return "The first percentile of each run's steps.";
  if (subject === Subject.MEAN_STEP) return "The mean of each run's steps, without warm-up.";
  return subject === Subject.RANGE
    ? "Its time in a step, with the GPU work that it launched: the first percentile of each run."
    : "Its time in the mean step of each run.";
}

/** `entries` are newest first. A click picks a report, and the newest is picked at first. */
export function TrendChart({ view, entries }: { view: TrendView; entries: Entry[] }) {
  const [params, change] = useViewParams();
  const { isPeak } = subjectOf(view.subject);
  const measured = entries.filter(({ point }) => !point.problem).reverse();
  const picked =
    measured.find(({ reportId }) => reportId === params.get("point")) ?? measured.at(-1);
  if (!picked) {
    return (
      <Paper withBorder>
        <EmptyState
          icon={SearchX}
          color="gray"
          title={`No report gives this ${isPeak ? "peak" : "time"}`}
          detail={`${isPeak ? WHEN_A_PEAK_COUNTS : WHEN_A_TIME_COUNTS} The table gives each report's reason.`}
        />
      </Paper>
    );
  }

  const data = measured.map(({ reportId, point }) => ({ reportId, figure: figureOf(point) }));
  const ticks = ticksFor(
    data.map(({ figure }) => figure),
    isPeak,
  );
  const entryOf = (id: unknown) => measured.find(({ reportId }) => reportId === id);
  // Nightly runs share a name, and runs that were imported together share a date.
  const hasOneName = measured.every(({ name }) => name === picked.name);
  function tickOf(id: unknown): string {
    const { name, point } = entryOf(id) ?? picked!;
    if (!hasOneName)
      return name.length > MAX_TICK_LENGTH ? `${name.slice(0, MAX_TICK_LENGTH)}…` : name;
    return formatDate(dateOf(point.createdUnixNs));
  }

  return (
    <Paper component="section" aria-label="Chart" withBorder p="lg">
      <Box mb="lg" style={{ overflowWrap: "anywhere" }}>
        <Title order={2} size="h4">
          {titleOf(view)}
        </Title>
        <Text size="xs" c="dimmed">
          {meaningOf(view)} Oldest first; click a point to pick it.
          {ticks[0] !== 0 && " The axis does not start at zero."}
        </Text>
      </Box>
      <LineChart
        h={280}
        data={data}
        dataKey="reportId"
        series={[{ name: "figure", color: LINE }]}
        curveType="linear"
        valueFormatter={isPeak ? formatBytes : formatDuration}
        dotProps={{ r: 4 }}
        activeDotProps={{ r: 6 }}
        referenceLines={[{ x: picked.reportId, color: LINE, strokeDasharray: "2 3" }]}
        xAxisProps={{ tickFormatter: tickOf, padding: { left: 56, right: 56 }, minTickGap: 24 }}
        yAxisProps={{ ticks, domain: [ticks[0]!, ticks.at(-1)!], width: 72, interval: 0 }}
        tooltipProps={{ content: ({ label }) => <Hint entry={entryOf(label)} /> }}
        lineChartProps={{
          margin: { top: 8 },
          style: { cursor: "pointer" },
          onClick: ({ activeLabel }) => activeLabel && change({ point: activeLabel }),
        }}
      />
      <Picked entry={picked} range={view.range} />
    </Paper>
  );
}

function Hint({ entry }: { entry?: Entry }) {
  if (!entry) return null;
  return (
    <Paper withBorder shadow="md" px="sm" py={6} maw={320}>
      <Text size="sm" fw={600}>
        {formatFigure(entry.point)}
      </Text>
      <Text size="xs" c="dimmed" truncate>
        {entry.name}, {formatDate(dateOf(entry.point.createdUnixNs))}
      </Text>
    </Paper>
  );
}

function Picked({ entry, range }: { entry: Entry; range: string }) {
  const { reportId, previousId, changePercent } = entry;
  return (
    <Group
      role="group"
      aria-label="Picked report"
      gap="sm"
      mt="md"
      px="sm"
      py="xs"
      bg="var(--color-page)"
      bdrs="md"
    >
      <Text size="sm" fw={600} truncate maw={360}>
        {entry.name}
      </Text>
      <Text size="sm" mr="auto">
        {formatFigure(entry.point)}
        {changePercent !== undefined && `, ${formatPercentChange(changePercent)} on the one before`}
      </Text>
      <Button component={Link} href={reportHref(reportId)} variant="default" size="xs">
        Open the report
      </Button>
      {previousId && (
        <Button
          component={Link}
          href={compareHref(previousId, reportId, range)}
          variant="light"
          size="xs"
          leftSection={<GitCompareArrows size={14} />}
        >
          Compare with the one before
        </Button>
      )}
    </Group>
  );
}
