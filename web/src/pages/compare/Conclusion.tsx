import { Box, Divider, Group, Paper, SimpleGrid, Text, Title } from "@mantine/core";
import { countOf, formatDuration } from "../../format/units";
import { Subject, type ComparedRun, type Comparison } from "../../gen/warpline/v1/comparison_pb";
import {
  conclusionOf,
  describeChange,
  directionOf,
  hasSteps,
  labelOfTotal,
  scaleOf,
} from "../../model/differences";
import { ChangeBar } from "./ChangeBar";
import classes from "./Compare.module.css";

const MEANINGS: Partial<Record<Subject, string>> = {
  [Subject.FAST_STEP]: "a step that nothing disturbs",
  [Subject.MEAN_STEP]: "with its stalls",
  [Subject.KERNEL_TIME]: "the sum of durations",
};

function describeSteps(runs: ComparedRun[]): string {
  const steps = countOf(
    runs.reduce((sum, run) => sum + run.steps, 0n),
    "step",
  );
  const range = runs[0]?.stepRange;
  return (
    steps + (range ? ` (“${range}”)` : "") + (runs.length > 1 ? ` in ${runs.length} runs` : "")
  );
}

export function Conclusion({ comparison }: { comparison: Comparison }) {
  const { sentence, detail } = conclusionOf(comparison);
  const { totals, baseRuns, newRuns } = comparison;
  return (
    <Paper component="section" aria-label="Conclusion" withBorder>
      <Box p="lg" pb="md" style={{ overflowWrap: "anywhere" }}>
        <Title order={2} fz={23} lh={1.3} lts={-0.2}>
          {sentence}
        </Title>
        <Text fz={15} c="dimmed" mt={4}>
          {detail}{" "}
          {hasSteps(comparison) &&
            `This compares ${describeSteps(baseRuns)} with ${describeSteps(newRuns)}.`}
        </Text>
      </Box>
      <Divider />
      <SimpleGrid cols={{ base: 1, sm: 3 }} spacing={48} verticalSpacing="md" px="lg" py="md">
        {totals.map((total) => {
          const label = labelOfTotal(comparison, total);
          const direction = directionOf(total);
          return (
            <div key={total.subject} role="group" aria-label={label}>
              <Text size="xs" c="dimmed">
                <Text span inherit fw={600} c="var(--mantine-color-text)">
                  {label}
                </Text>
                {hasSteps(comparison) && `, ${MEANINGS[total.subject]}`}
              </Text>
              <Group justify="space-between" align="baseline" gap="xs" mb={4}>
                <Text fz={20} fw={600}>
                  {formatDuration(total.baseNs)} → {formatDuration(total.newNs)}
                </Text>
                <Text fz={20} fw={600} className={classes.change} data-direction={direction}>
                  {describeChange(total)}
                </Text>
              </Group>
              <ChangeBar difference={total} scaleNs={scaleOf(totals)} />
              <Text size="xs" c="dimmed" mt={4}>
                {direction === "noise" ? "Within" : "Beyond"} the noise of ±
                {total.noisePercent.toFixed(1)}%
              </Text>
            </div>
          );
        })}
      </SimpleGrid>
    </Paper>
  );
}
