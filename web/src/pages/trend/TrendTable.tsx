import { Anchor, Table } from "@mantine/core";
import { Link } from "wouter";
import table from "../../components/table.module.css";
import { dateOf, formatDate } from "../../format/dates";
import { formatCount } from "../../format/units";
import { formatPercentChange } from "../../model/differences";
import { compareHref, reportHref } from "../../model/links";
import { subjectOf, type TrendView } from "../../model/subjects";
import { formatFigure, type Entry } from "../../model/trend";

const OF_A_TIME = ["Steps", "Count in a step", "Time", "Change"];
const OF_A_PEAK = ["Peak", "Change"];

/** A change has no colour here, because only a comparison can tell it from noise. */
export function TrendTable({ entries, view }: { entries: Entry[]; view: TrendView }) {
  const { isPeak } = subjectOf(view.subject);
  const figures = isPeak ? OF_A_PEAK : OF_A_TIME;
  return (
    <Table.ScrollContainer minWidth={900} type="native">
      <Table className={table.table} aria-label="Reports" horizontalSpacing="md" highlightOnHover>
        <Table.Thead>
          <Table.Tr>
            <Table.Th>Report</Table.Th>
            <Table.Th>Stored</Table.Th>
            <Table.Th>GPU</Table.Th>
            {figures.map((title) => (
              <Table.Th key={title} className={table.number}>
                {title}
              </Table.Th>
            ))}
            <Table.Th aria-label="Comparison" />
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {entries.map(({ point, reportId, name, previousId, changePercent }) => (
            <Table.Tr key={reportId}>
              <Table.Td className={table.fill}>
                <Anchor
                  component={Link}
                  href={reportHref(reportId)}
                  inherit
                  fw={500}
                  truncate
                  display="block"
                >
                  {name}
                </Anchor>
              </Table.Td>
              <Table.Td className={table.words}>{formatDate(dateOf(point.createdUnixNs))}</Table.Td>
              <Table.Td className={table.words}>{point.run?.gpu}</Table.Td>
              {point.problem ? (
                <Table.Td colSpan={figures.length + 1} c="dimmed" miw={400}>
                  No figure: {point.problem}
                </Table.Td>
              ) : (
                <>
                  {!isPeak && (
                    <>
                      <Table.Td className={table.number}>
                        {point.run?.steps ? formatCount(point.run.steps) : "whole run"}
                      </Table.Td>
                      <Table.Td className={table.number}>{formatCount(point.count)}</Table.Td>
                    </>
                  )}
                  <Table.Td className={table.number} fw={600}>
                    {formatFigure(point)}
                  </Table.Td>
                  <Table.Td className={table.number}>
                    {changePercent !== undefined && formatPercentChange(changePercent)}
                  </Table.Td>
                  <Table.Td className={table.number}>
                    {previousId && (
                      <Anchor
                        component={Link}
                        href={compareHref(previousId, reportId, view.range)}
                        title="Compare with the one before"
                        inherit
                      >
                        Compare
                      </Anchor>
                    )}
                  </Table.Td>
                </>
              )}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}
