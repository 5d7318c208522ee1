import {
  Alert,
  Box,
  Button,
  Divider,
  Group,
  Loader,
  Paper,
  Select,
  Text,
  Title,
} from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { Flame, TriangleAlert } from "lucide-react";
import { Link } from "wouter";
import { BreakdownBar, BreakdownLegend } from "../../components/BreakdownBar";
import { RangeInput } from "../../components/RangeInput";
import { useViewParams } from "../../components/useViewParams";
import { asSentence } from "../../format/sentence";
import type { Report } from "../../gen/warpline/v1/api_pb";
import type { Diagnosis } from "../../gen/warpline/v1/diagnosis_pb";
import { splitVerdict } from "../../model/gpuTime";
import { headlineOf } from "../../model/headline";
import { cpuHref } from "../../model/links";
import { gpuOptions, hasCpuStacks, hasPasses, summaryOf } from "../../model/report";
import { tellsOnlyOfFailure } from "../memory/finding";
import { Phases } from "./Phases";
import { TimeChart } from "./TimeChart";

/** Until the diagnosis comes, the report's stored summary stands in for it. */
export function Verdict({ report, query }: { report: Report; query: UseQueryResult<Diagnosis> }) {
  const summary = summaryOf(report);
  const diagnosis = query.data;
  const headline = headlineOf(summary);
  const [sentence, detail] = diagnosis
    ? splitVerdict(diagnosis.verdict)
    : [headline.sentence, headline.detail];
  const showsTime = diagnosis && !tellsOnlyOfFailure(diagnosis);
  return (
    <Paper component="section" aria-label="Verdict" withBorder>
      <Box p="lg">
        <Group align="flex-start" justify="space-between">
          <Box flex="1 1 480px" style={{ overflowWrap: "anywhere" }}>
            <Title order={2} fz={23} lh={1.3} lts={-0.2}>
              {sentence}
            </Title>
            <Text fz={15} c="dimmed" mt={4}>
              {detail}
            </Text>
          </Box>
          {summary.headline && <Scope report={report} />}
          {!summary.headline && hasCpuStacks(report) && (
            <Button component={Link} href={cpuHref(report.id)} leftSection={<Flame size={16} />}>
              See what the CPU did
            </Button>
          )}
        </Group>
        {diagnosis
          ? showsTime && <TimeChart report={report} diagnosis={diagnosis} />
          : summary.headline && (
              <Box mt="lg">
                <BreakdownBar
                  breakdown={summary.headline}
                  hasPasses={hasPasses(summary)}
                  height={30}
                />
                <BreakdownLegend breakdown={summary.headline} hasPasses={hasPasses(summary)} />
                <Waiting query={query} />
              </Box>
            )}
      </Box>
      {showsTime && diagnosis.window && (
        <>
          <Divider />
          <Phases reportId={report.id} diagnosis={diagnosis} judged={diagnosis.window} />
        </>
      )}
    </Paper>
  );
}

function Scope({ report }: { report: Report }) {
  const [params, change] = useViewParams();
  const summary = summaryOf(report);
  const range = params.get("range") ?? "";
  const gpu = params.get("gpu");
  return (
    <Group gap="xs">
      {(summary.rangeCount > 0n || range) && (
        <RangeInput
          reportId={report.id}
          label="Range to diagnose"
          placeholder={summary.headlineIsSteadyState ? "The steady state" : "All GPU work"}
          w={190}
          value={range}
          onCommit={(range) => change({ range })}
        />
      )}
      {(summary.gpus.length > 1 || gpu) && (
        <Select
          size="xs"
          w={200}
          label="GPU to diagnose"
          placeholder="The one that waits most"
          data={[
            ...gpuOptions(summary),
            ...(gpu?.startsWith("rank") ? [{ value: gpu, label: `Rank ${gpu.slice(4)}` }] : []),
          ]}
          clearable
          clearButtonProps={{ "aria-label": "Clear" }}
          value={gpu}
          onChange={(gpu) => change({ gpu: gpu ?? "" })}
        />
      )}
    </Group>
  );
}

function Waiting({ query }: { query: UseQueryResult<Diagnosis> }) {
  if (query.error) {
    return (
      <Alert color="red" mt="md" icon={<TriangleAlert size={18} />} title="There is no diagnosis">
        <Group justify="space-between">
          {asSentence(query.error.message)}
          <Button variant="default" size="xs" onClick={() => void query.refetch()}>
            Try again
          </Button>
        </Group>
      </Alert>
    );
  }
  return (
    <Group role="status" gap="xs" mt="lg" c="dimmed">
      <Loader size="xs" />
      Looking for the causes. The tables and the timeline do not wait for this.
    </Group>
  );
}
