import { Group, Text } from "@mantine/core";
import { Box, Calendar, Cpu, FileInput, Hash, Server, User, type LucideIcon } from "lucide-react";
import { dateOf, formatDate } from "../format/dates";
import type { Report } from "../gen/warpline/v1/api_pb";
import { describeHosts } from "../model/parts";
import { describePlacement } from "../model/placement";
import { describeGpus, summaryOf } from "../model/report";
import { TagBadges } from "./ReportBadges";

/** Where a report came from, in a line that holds only what is known. `brief` omits import, id and tags. */
export function ReportFacts({ report, brief }: { report: Report; brief?: boolean }) {
  const { origin, imported } = report;
  const driver = origin?.driverVersion && `driver ${origin.driverVersion}`;
  const facts: [label: string, icon: LucideIcon, value: string | false | undefined][] = [
    ["GPU", Cpu, [describeGpus(summaryOf(report)), driver].filter(Boolean).join(", ")],
    ["Host", Server, describeHosts(origin)],
    ["Ran in", Box, describePlacement(origin?.placement)],
    ["User", User, imported ? origin?.user : report.user || origin?.user],
    ["Recorded", Calendar, !!origin?.startUnixNs && formatDate(dateOf(origin.startUnixNs))],
    ["Source", FileInput, imported && !brief && describeImport(report)],
    ["Id", Hash, !brief && report.id],
  ];
  return (
    <Group gap={18} style={{ rowGap: 4, overflowWrap: "anywhere" }}>
      {facts.map(
        ([label, Icon, value]) =>
          value && (
            <Group key={label} gap={6} wrap="nowrap" c="dimmed" title={label}>
              <Icon size={14} role="img" aria-label={label} />
              <Text fz={13}>{value}</Text>
            </Group>
          ),
      )}
      {!brief && <TagBadges report={report} />}
    </Group>
  );
}

function describeImport({ origin, user, createdUnixNs }: Report): string {
  const from = origin?.tool ? ` from ${origin.tool}` : "";
  return `Imported${from} by ${user}, ${formatDate(dateOf(createdUnixNs))}`;
}
