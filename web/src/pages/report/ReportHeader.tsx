import { Box, Group, Stack, Text, Title } from "@mantine/core";
import { Copyable } from "../../components/Copyable";
import { FlagBadges, TagBadges } from "../../components/ReportBadges";
import { formatCommand } from "../../format/command";
import { dateOf, formatDate } from "../../format/dates";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { describeEnding } from "../../model/ending";
import { describeGpus, nameOf, summaryOf } from "../../model/report";

export function ReportHeader({ report }: { report: Report }) {
  const { origin } = report;
  const command = formatCommand(origin?.command ?? []);
  const facts = {
    Host: origin?.host,
    User: report.imported ? origin?.user : report.user || origin?.user,
    GPU: describeGpus(summaryOf(report)),
    Driver: origin?.driverVersion,
    Recorded: origin?.startUnixNs ? formatDate(dateOf(origin.startUnixNs)) : undefined,
    Imported: report.imported
      ? `${formatDate(dateOf(report.createdUnixNs))} by ${report.user}`
      : undefined,
    Ending: describeEnding(report.ending),
    Id: report.id,
  };

  return (
    <Stack gap="sm" style={{ overflowWrap: "anywhere" }}>
      <Group gap={6}>
        <Title size="h3" mr={6}>
          {nameOf(report)}
        </Title>
        <FlagBadges report={report} />
        <TagBadges report={report} />
      </Group>
      <Group component="dl" m={0} gap="xl" style={{ rowGap: 8 }}>
        {Object.entries(facts).map(
          ([label, value]) =>
            value && (
              <div key={label}>
                <Text component="dt" size="xs" c="dimmed">
                  {label}
                </Text>
                <Text component="dd" fz={13}>
                  {value}
                </Text>
              </div>
            ),
        )}
      </Group>
      {command && (
        <Box style={{ "--copyable-height": "88px" }}>
          <Copyable text={command} what="command" />
        </Box>
      )}
    </Stack>
  );
}
