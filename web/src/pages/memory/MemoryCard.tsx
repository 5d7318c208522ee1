import { Box, Button, Group, Paper, Title } from "@mantine/core";
import { MemoryStick } from "lucide-react";
import { Link } from "wouter";
import { FigureRow } from "../../components/FigureRow";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { memoryHref } from "../../model/links";
import { summaryOf } from "../../model/report";
import { summaryFigures } from "./describe";

/** The Memory tab in brief, for the overview. It comes from the summary, and asks for nothing. */
export function MemoryCard({ report }: { report: Report }) {
  const summary = summaryOf(report);
  const figures = summaryFigures(summary);
  if (figures.length === 0) return null;
  const hasFailed = summary.failedAllocationCount > 0n;
  return (
    <Paper component="section" aria-label="Memory" withBorder>
      <Group px="lg" pt="md" gap="sm" justify="space-between">
        <Title order={2} size="h4">
          Memory
        </Title>
        <Button
          component={Link}
          href={memoryHref(report.id)}
          size="xs"
          variant="light"
          color={hasFailed ? "red" : undefined}
          leftSection={<MemoryStick size={14} />}
        >
          {hasFailed ? "See what failed" : "See what filled it"}
        </Button>
      </Group>
      <Box mt={-10}>
        <FigureRow figures={figures} px="lg" />
      </Box>
    </Paper>
  );
}
