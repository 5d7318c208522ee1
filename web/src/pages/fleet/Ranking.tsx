import { Anchor, Group, Table, Text } from "@mantine/core";
import { Link } from "wouter";
import { LongName } from "../../components/LongName";
import table from "../../components/table.module.css";
import { countOf, formatCount, formatDuration, formatPercent } from "../../format/units";
import type { TopEntry, TopGroup } from "../../gen/warpline/v1/top_pb";
import { kernelsHref, reportHref } from "../../model/links";
import classes from "./fleet.module.css";
import { filtersOfGroup, reportsHref, titleOfGroup, type FleetView } from "./view";

const COLUMNS = {
  kernels: { name: "Kernel", share: "Share of kernel time", figures: ["Time", "Launches"] },
  findings: { name: "Finding", share: "Share of diagnosed time", figures: ["Estimated saving"] },
};

/** One table, so that the groups' bars and figures line up. */
export function Ranking({ view, groups }: { view: FleetView; groups: TopGroup[] }) {
  const { name, share, figures } = COLUMNS[view.subject];
  return (
    <Table.ScrollContainer minWidth={860} type="native">
      <Table className={table.table} aria-label="Ranking" horizontalSpacing="md">
        <Table.Thead>
          <Table.Tr>
            <Table.Th>{name}</Table.Th>
            <Table.Th>{share}</Table.Th>
            {[...figures, "Reports"].map((title) => (
              <Table.Th key={title} className={table.number}>
                {title}
              </Table.Th>
            ))}
            <Table.Th>Most in</Table.Th>
          </Table.Tr>
        </Table.Thead>
        {groups.map((group) => (
          <Rows key={group.name} view={view} group={group} />
        ))}
      </Table>
    </Table.ScrollContainer>
  );
}

function Rows({ view, group }: { view: FleetView; group: TopGroup }) {
  const width = COLUMNS[view.subject].figures.length + 4;
  const filters = filtersOfGroup(view, group.name);
  const count = countOf(group.reportCount, "report");
  return (
    <Table.Tbody>
      <Table.Tr className={classes.heading}>
        <Table.Td colSpan={width} maw={0}>
          <Group gap="sm" wrap="nowrap" align="baseline">
            <Text component="h2" size="sm" fw={600} truncate>
              {titleOfGroup(view, group.name)}
            </Text>
            <Text inherit c="dimmed" flex="none">
              {formatDuration(group.totalNs)}{" "}
              {view.subject === "kernels" ? "of kernel time" : "diagnosed"} in{" "}
              {filters ? (
                <Anchor component={Link} href={reportsHref(filters)} inherit>
                  {count}
                </Anchor>
              ) : (
                count
              )}
            </Text>
          </Group>
        </Table.Td>
      </Table.Tr>
      {group.entries.map((entry) => (
        <Row
          key={entry.name}
          isKernel={view.subject === "kernels"}
          entry={entry}
          searchHref={filters && reportsHref(filters, entry.name)}
        />
      ))}
      {group.otherNs > 0n && (
        <Table.Tr c="dimmed">
          <Table.Td className={table.fill}>All others</Table.Td>
          <Share percent={(100 * Number(group.otherNs)) / Number(group.totalNs)} kind="rest" />
          <Table.Td className={table.number}>{formatDuration(group.otherNs)}</Table.Td>
          <Table.Td colSpan={width - 3} />
        </Table.Tr>
      )}
      {group.entries.length === 0 && group.otherNs === 0n && (
        <Table.Tr c="dimmed">
          <Table.Td colSpan={width}>No findings</Table.Td>
        </Table.Tr>
      )}
    </Table.Tbody>
  );
}

interface RowProps {
  isKernel: boolean;
  entry: TopEntry;
  /** Only kernels can be searched for. */
  searchHref: string | undefined;
}

function Row({ isKernel, entry, searchHref }: RowProps) {
  const { name, exampleReport } = entry;
  return (
    <Table.Tr className={classes.entry}>
      <Table.Td className={table.fill}>
        {isKernel ? (
          <LongName name={name} isSymbol />
        ) : (
          <Text inherit truncate>
            {entry.title}{" "}
            <Text span size="xs" c="dimmed" ff="monospace" ml={6}>
              {name}
            </Text>
          </Text>
        )}
      </Table.Td>
      <Share percent={entry.percent} kind={isKernel ? "kernel" : "finding"} />
      <Table.Td className={table.number} fw={600}>
        {isKernel || entry.timeNs > 0n ? formatDuration(entry.timeNs) : "No time"}
      </Table.Td>
      {isKernel && (
        <Table.Td className={table.number}>
          {entry.launches > 0n && formatCount(entry.launches)}
        </Table.Td>
      )}
      <Table.Td className={table.number}>
        {isKernel && searchHref ? (
          <Anchor component={Link} href={searchHref} title="Search for this kernel" inherit>
            {formatCount(entry.reportCount)}
          </Anchor>
        ) : (
          formatCount(entry.reportCount)
        )}
      </Table.Td>
      <Table.Td>
        <Anchor
          component={Link}
          href={isKernel ? kernelsHref(exampleReport, { name }) : reportHref(exampleReport)}
          title="Open the report that has most of it"
          ff="monospace"
          size="xs"
        >
          {exampleReport}
        </Anchor>
      </Table.Td>
    </Table.Tr>
  );
}

function Share({ percent, kind }: { percent: number; kind: "kernel" | "finding" | "rest" }) {
  return (
    <Table.Td>
      <div className={classes.share}>
        <span className={classes.track} aria-hidden>
          <span data-kind={kind} style={{ width: `${Math.min(percent, 100)}%` }} />
        </span>
        {formatPercent(percent)}
      </div>
    </Table.Td>
  );
}
