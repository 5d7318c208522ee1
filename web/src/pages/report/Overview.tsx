import { Box, Divider, Group, Paper, Text, Title } from "@mantine/core";
import { BreakdownBar, Swatch } from "../../components/BreakdownBar";
import { formatDuration, formatPercent } from "../../format/units";
import type { Breakdown, Summary } from "../../gen/warpline/v1/api_pb";
import { partsOf } from "../../model/breakdown";
import { headlineOf } from "../../model/headline";
import { GpuTable } from "./GpuTable";
import { Totals } from "./Totals";

export function Overview({ summary }: { summary: Summary }) {
  const { sentence, detail } = headlineOf(summary);
  return (
    <Paper component="section" aria-label="Summary" withBorder>
      <Box p="md">
        <Title order={2} fz={20}>
          {sentence}
        </Title>
        <Text size="sm" c="dimmed">
          {detail}
        </Text>
        {summary.headline && <Chart breakdown={summary.headline} />}
      </Box>
      {summary.gpus.length > 1 && <GpuTable gpus={summary.gpus} />}
      <Divider />
      <Totals summary={summary} />
    </Paper>
  );
}

function Chart({ breakdown }: { breakdown: Breakdown }) {
  return (
    <Box mt="sm">
      <BreakdownBar breakdown={breakdown} height={24} />
      <Group mt="xs" gap="xl" style={{ rowGap: 4 }}>
        {partsOf(breakdown).map(({ kind, label, ns, percent }) => (
          <Group key={kind} gap={6}>
            <Swatch kind={kind} />
            {label}
            <Text span inherit fw={600}>
              {formatPercent(percent)}
            </Text>
            <Text span inherit c="dimmed">
              {formatDuration(ns)}
            </Text>
          </Group>
        ))}
      </Group>
    </Box>
  );
}
