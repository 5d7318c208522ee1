import { Anchor, Button, Group, Paper, Table, Text, Title } from "@mantine/core";
import { ListChecks, Play } from "lucide-react";
import { Link } from "wouter";
import { useIsDeleted } from "../../api/reports";
import { useRuns } from "../../api/runs";
import { EmptyState } from "../../components/EmptyState";
import { ErrorState } from "../../components/ErrorState";
import { ForOperators } from "../../components/ForOperators";
import { LoadingRows } from "../../components/LoadingRows";
import { LoadMore } from "../../components/LoadMore";
import table from "../../components/table.module.css";
import { usePageTitle } from "../../components/usePageTitle";
import { dateOf, formatAge, formatDate } from "../../format/dates";
import { countOf, formatDuration } from "../../format/units";
import type { Run } from "../../gen/warpline/v1/api_pb";
import { describeProgram } from "../../model/attach";
import { watchReportsHref } from "../../model/links";
import { describeHostsOf, durationOf, statusOf, titleOf } from "./status";
import { StatusBadge } from "./StatusBadge";

export function RunsPage() {
  usePageTitle("Runs");
  return (
    <>
      <Title size="h3" mb="md">
        Runs
      </Title>
      <Paper withBorder>
        <Runs />
      </Paper>
    </>
  );
}

function Runs() {
  const query = useRuns();
  if (!query.data) {
    return query.error ? (
      <ErrorState title="The runs did not load" error={query.error} retry={query.refetch} />
    ) : (
      <LoadingRows height={44} />
    );
  }

  const runs = query.data.pages.flatMap((page) => page.runs);
  if (runs.length === 0) {
    return (
      <EmptyState
        icon={ListChecks}
        title="No runs yet"
        detail="A run starts a program on a host and records it. Those from the command line appear here too."
      >
        <ForOperators>
          <Button component={Link} href="/runs/new" leftSection={<Play size={14} />}>
            Profile a program
          </Button>
        </ForOperators>
      </EmptyState>
    );
  }

  const count = countOf(runs.length, "run");
  return (
    <>
      <Table.ScrollContainer minWidth={860} type="native">
        <Table
          className={table.table}
          aria-label="Runs"
          highlightOnHover
          verticalSpacing="xs"
          horizontalSpacing="md"
        >
          <Table.Thead>
            <Table.Tr>
              <Table.Th>State</Table.Th>
              <Table.Th>Run</Table.Th>
              <Table.Th>Host</Table.Th>
              <Table.Th>User</Table.Th>
              <Table.Th className={table.number}>Took</Table.Th>
              <Table.Th className={table.number}>When</Table.Th>
              <Table.Th aria-label="Links" />
            </Table.Tr>
          </Table.Thead>
          <Table.Tbody>
            {runs.map((run) => (
              <RunRow key={run.id} run={run} />
            ))}
          </Table.Tbody>
        </Table>
      </Table.ScrollContainer>
      <LoadMore query={query} shown={query.hasNextPage ? `The newest ${count}` : count} />
    </>
  );
}

function RunRow({ run }: { run: Run }) {
  const command = describeProgram(run.spec);
  const created = dateOf(run.createdUnixNs);
  const duration = durationOf(run);
  const isReportDeleted = useIsDeleted(run.report);
  return (
    <Table.Tr>
      <Table.Td>
        <StatusBadge status={statusOf(run)} />
      </Table.Td>
      <Table.Td className={table.fill}>
        <Group>
          <Anchor component={Link} href={`/runs/${run.id}`} size="sm" fw={600} truncate>
            {titleOf(run)}
          </Anchor>
        </Group>
        <Text size="xs" ff="monospace" c="dimmed" mt={4} truncate title={command}>
          {command}
        </Text>
      </Table.Td>
      {[describeHostsOf(run), run.user].map((text, column) => (
        <Table.Td key={column}>
          <Text inherit maw={200} truncate>
            {text}
          </Text>
        </Table.Td>
      ))}
      <Table.Td className={table.number}>{duration ? formatDuration(duration) : ""}</Table.Td>
      <Table.Td className={table.number} c="dimmed">
        <time dateTime={created.toISOString()} title={formatDate(created)}>
          {formatAge(created)}
        </time>
      </Table.Td>
      <Table.Td className={table.number}>
        <Group gap="md" wrap="nowrap" justify="flex-end">
          {isReportDeleted && (
            <Text inherit c="dimmed">
              Report deleted
            </Text>
          )}
          {run.report && !isReportDeleted && (
            <Anchor component={Link} href={`/reports/${run.report}`} inherit>
              Report
            </Anchor>
          )}
          {run.spec?.watch && (
            <Anchor component={Link} href={watchReportsHref(run.id)} inherit>
              Reports
            </Anchor>
          )}
          {!run.startedOnHost && !run.spec?.watch && (
            <ForOperators>
              <Anchor component={Link} href={`/runs/new?from=${run.id}`} inherit>
                Run again
              </Anchor>
            </ForOperators>
          )}
        </Group>
      </Table.Td>
    </Table.Tr>
  );
}
