import { Anchor, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { Link } from "wouter";
import { useKernels } from "../../api/kernels";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { countOf } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { kernelsHref } from "../../model/links";
import { KernelTable } from "./KernelTable";

const SHOWN = 5;

/** For the overview of a report that has both a trace and counters. */
export function MeasuredKernels({ report }: { report: Report }) {
  const { data, error, refetch } = useKernels(report.id, { measuredOnly: true }, SHOWN);
  const first = data?.pages[0];
  return (
    <Stack component="section" aria-label="Inside the kernels" gap="sm" mt="xs">
      <Group gap="sm" align="baseline">
        <Title order={2} size="h4">
          Inside the kernels
        </Title>
        <Text size="xs" c="dimmed" mr="auto">
          {first && `Hardware counters measured ${countOf(first.measured, "kernel")}.`}
        </Text>
        <Anchor component={Link} href={kernelsHref(report.id)} size="sm">
          All kernels
        </Anchor>
      </Group>
      <Paper withBorder>
        {first ? (
          <KernelTable report={report} kernels={first.kernels} />
        ) : error ? (
          <ErrorState title="The kernels did not load" error={error} retry={refetch} />
        ) : (
          <LoadingRows height={32} />
        )}
      </Paper>
    </Stack>
  );
}
