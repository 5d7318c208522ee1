import { Box, Button, Divider, Group, Paper, Skeleton, Text, Title } from "@mantine/core";
import { Film } from "lucide-react";
import { Link } from "wouter";
import { useFramesOfProcess } from "../../api/frames";
import { FigureRow } from "../../components/FigureRow";
import { asSentence } from "../../format/sentence";
import { formatDuration } from "../../format/units";
import type { GpuCost } from "../../gen/warpline/v1/frames_pb";
import { framesHref } from "../../model/links";
import { Share } from "./Costs";
import { describeSeries, figuresOf } from "./describe";
import classes from "./frames.module.css";
import { queryOf } from "./view";

const MOST_PASSES = 3;

/** The Frames tab in brief, for the overview. `pid` is the process that was diagnosed. */
export function FramesCard({ reportId, pid }: { reportId: string; pid?: number }) {
  const { data, error } = useFramesOfProcess(reportId, pid);
  const position = data?.series ?? 0;
  const { statistics, series = [], passes = [], labels = [] } = data?.frames ?? {};
  const hasNoFrames = data && !statistics?.count;
  const costs = (passes.length > 0 ? passes : labels).slice(0, MOST_PASSES);
  if (hasNoFrames && costs.length === 0) return null;
  return (
    <Paper component="section" aria-label="Frames" withBorder>
      <Group px="lg" py="md" gap="sm">
        <Box flex="1 1 320px" miw={0} style={{ overflowWrap: "anywhere" }}>
          <Title order={2} size="h4">
            {hasNoFrames ? "GPU time" : "Frames"}
          </Title>
          <Text size="xs" c="dimmed">
            {error
              ? asSentence(error.message)
              : series[position] && describeSeries(series[position])}
            {series.length > 1 && `. It is one of ${series.length} series.`}
          </Text>
        </Box>
        <Button
          component={Link}
          href={framesHref(reportId) + queryOf({ series: position })}
          size="xs"
          variant="light"
          leftSection={<Film size={14} />}
        >
          {hasNoFrames ? "See where it went" : "See the frames"}
        </Button>
      </Group>
      {!data && !error && <Skeleton height={64} m="lg" mt={0} w="auto" />}
      {statistics && !hasNoFrames && (
        <Box mt="calc(-1 * var(--mantine-spacing-md))">
          <FigureRow figures={figuresOf(statistics)} px="lg" />
        </Box>
      )}
      {costs.length > 0 && (
        <>
          <Divider />
          <Costliest costs={costs} />
        </>
      )}
    </Paper>
  );
}

function Costliest({ costs }: { costs: GpuCost[] }) {
  return (
    <div role="list" aria-label="Costliest" className={classes.costliest}>
      {costs.map((cost, index) => (
        <div key={index} role="listitem">
          <Group gap="xs" wrap="nowrap" justify="space-between">
            <Text inherit ff="monospace" truncate title={cost.name}>
              {cost.name}
            </Text>
            <Text inherit c="dimmed" flex="none">
              {cost.perFrameNs === undefined
                ? formatDuration(cost.totalNs)
                : `${formatDuration(cost.perFrameNs)} a frame`}
            </Text>
          </Group>
          <Share cost={cost} most={100} />
        </div>
      ))}
    </div>
  );
}
