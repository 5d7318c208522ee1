import { Anchor, Group, Table, Text } from "@mantine/core";
import { Link } from "wouter";
import { BreakdownBar, Swatch } from "../../components/BreakdownBar";
import { FlagBadges, TagBadges } from "../../components/ReportBadges";
import table from "../../components/table.module.css";
import { formatCommand } from "../../format/command";
import { dateOf, formatAge, formatDate } from "../../format/dates";
import { formatCount } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { PARTS } from "../../model/breakdown";
import { describeGpus, nameOf, summaryOf } from "../../model/report";

export function ReportsTable({ reports }: { reports: Report[] }) {
  return (
    <Table.ScrollContainer minWidth={900} type="native">
      <Table
        className={table.table}
        aria-label="Reports"
        highlightOnHover
        verticalSpacing="xs"
        horizontalSpacing="md"
      >
        <Table.Thead>
          <Table.Tr>
            <Table.Th>Report</Table.Th>
            <Table.Th>Host and GPU</Table.Th>
            <Table.Th className={table.number}>Kernel count</Table.Th>
            <Table.Th aria-label="GPU time">
              <Group gap="sm" wrap="nowrap">
                {PARTS.map(({ kind, label }) => (
                  <Group key={kind} gap={5} wrap="nowrap">
                    <Swatch kind={kind} />
                    {label}
                  </Group>
                ))}
              </Group>
            </Table.Th>
            <Table.Th className={table.number}>When</Table.Th>
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {reports.map((report) => (
            <ReportRow key={report.id} report={report} />
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}

function ReportRow({ report }: { report: Report }) {
  const summary = summaryOf(report);
  const command = formatCommand(report.origin?.command ?? []);
  const gpus = describeGpus(summary);
  const created = dateOf(report.createdUnixNs);
  return (
    <Table.Tr>
      <Table.Td className={table.fill}>
        <Group gap={6} style={{ rowGap: 2 }}>
          <Anchor
            component={Link}
            href={`/reports/${encodeURIComponent(report.id)}`}
            size="sm"
            fw={600}
            mr={4}
            truncate
          >
            {nameOf(report)}
          </Anchor>
          <FlagBadges report={report} />
          <TagBadges report={report} />
        </Group>
        <Text size="xs" ff="monospace" c="dimmed" mt={4} truncate title={command}>
          {command}
        </Text>
      </Table.Td>
      <Table.Td>
        <Text inherit maw={240} truncate>
          {report.origin?.host || "Unknown host"}
        </Text>
        <Text size="xs" c="dimmed" mt={4} maw={240} truncate title={gpus}>
          {gpus}
        </Text>
      </Table.Td>
      <Table.Td className={table.number}>{formatCount(summary.kernelCount)}</Table.Td>
      <Table.Td>
        {summary.headline ? (
          <BreakdownBar breakdown={summary.headline} height={8} />
        ) : (
          <Text size="xs" c="dimmed">
            No GPU work
          </Text>
        )}
      </Table.Td>
      <Table.Td className={table.number} c="dimmed">
        <time dateTime={created.toISOString()} title={formatDate(created)}>
          {formatAge(created)}
        </time>
      </Table.Td>
    </Table.Tr>
  );
}
