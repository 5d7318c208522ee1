import { SegmentedControl, Table } from "@mantine/core";
import { ChartGantt } from "lucide-react";
import type { ReactNode } from "react";
import { IconLink } from "../../components/IconLink";
import { Section } from "../../components/Section";
import table from "../../components/table.module.css";
import { useViewParams } from "../../components/useViewParams";
import { countOf, formatBytes, formatCount, formatDuration } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import {
  MemoryGrouping,
  type AllocationGroup,
  type LiveMemory,
  type Memory,
} from "../../gen/warpline/v1/memory_pb";
import { formatInstant } from "../../timeline/ticks";
import { RESERVED_COLOR } from "./colors";
import { remainderOf, type Fact } from "./describe";
import { timelineAt } from "./links";
import classes from "./memory.module.css";
import { Share, SiteRow } from "./Site";
import { GROUPINGS, MOST_ROWS, readQuestion } from "./view";

interface Props {
  report: Report;
  memory: Memory;
}

export function Alive({ isPeak, ...props }: Props & { isPeak: boolean }) {
  const { alive } = props.memory;
  if (!alive) return null;
  return (
    <Groups
      {...props}
      id="alive"
      live={alive}
      title={isPeak ? "Alive at the peak" : `Alive at ${formatInstant(Number(alive.timeNs))}`}
      remark={describeSum(alive)}
      empty="Nothing was allocated at this moment."
      few={10}
      controls={<GroupingChoice memory={props.memory} />}
    />
  );
}

export function NeverFreed(props: Props) {
  const { neverFreed } = props.memory;
  if (!neverFreed) return null;
  const sum = describeSum(neverFreed);
  return (
    <Groups
      {...props}
      id="unfreed"
      live={neverFreed}
      title="Never freed"
      remark={sum && `${sum} A leak would show as many from one site, over a long time.`}
      empty="The program held nothing when the recording ended."
      few={5}
    />
  );
}

function describeSum({ bytes, count }: LiveMemory): string {
  return bytes > 0n ? `${formatBytes(bytes)} in ${countOf(count, "allocation")}.` : "";
}

function GroupingChoice({ memory }: { memory: Memory }) {
  const [params, change] = useViewParams();
  const current = readQuestion(params).grouping ?? memory.grouping;
  const lacks = new Map([
    [MemoryGrouping.STACK, !memory.hasStacks && "Record with --backtrace for stacks"],
    [MemoryGrouping.RANGE, !memory.hasRanges && "Nothing was allocated inside an NVTX range"],
  ]);
  return (
    <SegmentedControl
      size="xs"
      aria-label="Group by"
      style={{ alignSelf: "center" }}
      data={GROUPINGS.map(({ key, title, grouping }) => ({
        value: key,
        label: <span title={lacks.get(grouping) || undefined}>By {title.toLowerCase()}</span>,
        disabled: Boolean(lacks.get(grouping)),
      }))}
      value={GROUPINGS.find(({ grouping }) => grouping === current)?.key}
      onChange={(by) => change({ by })}
    />
  );
}

interface GroupsProps extends Props {
  id: string;
  live: LiveMemory;
  title: string;
  remark: string;
  empty: string;
  few: number;
  controls?: ReactNode;
}

const FIGURES = ["Bytes", "Count", "Largest", "Made"];

function Groups({ report, memory, live, ...section }: GroupsProps) {
  const subject = GROUPINGS.find(({ grouping }) => grouping === memory.grouping)?.title;
  const isUnknown = live.bytes > 0n && live.groups.length === 0;
  return (
    <Section
      {...section}
      empty={
        isUnknown ? "The report lacks these allocations, and knows only their sum." : section.empty
      }
      minWidth={300}
      rows={live.groups}
      total={Math.min(live.groups.length + Number(live.otherGroupCount), MOST_ROWS)}
      head={
        <>
          <Table.Th>{subject}</Table.Th>
          <Table.Th className={classes.share}>Share</Table.Th>
          {FIGURES.map((title, column) => (
            <Table.Th key={title} className={column < 2 ? table.number : MINOR}>
              {title}
            </Table.Th>
          ))}
        </>
      }
    >
      {(shown) => (
        <>
          {shown.map((group, index) => (
            <GroupRow
              key={index}
              report={report}
              memory={memory}
              scope={section.id}
              group={group}
              whole={live.bytes}
            />
          ))}
          {remainderOf(live, shown.length).map(({ name, bytes }) => (
            <Table.Tr key={name} c="dimmed">
              <Table.Td className={classes.remainder}>{name}</Table.Td>
              <Table.Td className={classes.share}>
                <Share bytes={bytes} of={live.bytes} color={RESERVED_COLOR} />
              </Table.Td>
              <Table.Td className={table.number}>{formatBytes(bytes)}</Table.Td>
              <Table.Td colSpan={FIGURES.length - 1} />
            </Table.Tr>
          ))}
        </>
      )}
    </Section>
  );
}

const MINOR = `${table.number} ${classes.minor}`;

function GroupRow(props: Props & { scope: string; group: AllocationGroup; whole: bigint }) {
  const { report, memory, scope, group, whole } = props;
  const { site, bytes, count, largestBytes, firstNs, lastNs } = group;
  const isOne = count === 1n;
  const facts: Fact[] = [[isOne ? "Made" : "Oldest", formatInstant(Number(firstNs))]];
  if (!isOne) facts.push(["Newest", formatInstant(Number(lastNs))]);
  const made = [...new Set([firstNs, lastNs].map(formatDuration))].join(" to ");
  return (
    <SiteRow
      scope={scope}
      site={site}
      facts={facts}
      // In a group, the rest of the site is only that of its largest allocation.
      hint={isOne && site?.range !== site?.name ? site?.range : undefined}
      cellCount={FIGURES.length + 1}
      link={
        <IconLink
          href={timelineAt(report, lastNs, memory.spaces[memory.space])}
          label={`Show ${isOne ? "it" : "the newest"} on the timeline`}
          icon={ChartGantt}
        />
      }
    >
      <Table.Td className={classes.share}>
        <Share bytes={bytes} of={whole} />
      </Table.Td>
      <Table.Td className={table.number} fw={600} title={countOf(bytes, "byte")}>
        {formatBytes(bytes)}
      </Table.Td>
      <Table.Td className={table.number}>{formatCount(count)}</Table.Td>
      <Table.Td className={MINOR}>{formatBytes(largestBytes)}</Table.Td>
      <Table.Td className={MINOR} w={170}>
        {made}
      </Table.Td>
    </SiteRow>
  );
}
