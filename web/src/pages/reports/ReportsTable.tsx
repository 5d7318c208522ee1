import { Checkbox, Group, Table, UnstyledButton } from "@mantine/core";
import { ArrowDown, ArrowUp } from "lucide-react";
import type { ReactNode } from "react";
import { Swatch } from "../../components/BreakdownBar";
import table from "../../components/table.module.css";
import type { ListReportsResponse, Report } from "../../gen/warpline/v1/api_pb";
import { PARTS } from "../../model/breakdown";
import { ReportRow } from "./ReportRow";
import classes from "./reports.module.css";
import { changeView } from "./useView";
import type { Sort, View } from "./view";

interface Props {
  page: ListReportsResponse;
  view: View;
  selected: Report[];
  onSelect: (reports: Report[], wanted: boolean) => void;
  onDelete: (report: Report) => void;
}

export function ReportsTable({ page, view, selected, onSelect, onDelete }: Props) {
  const isSelected = (report: Report) => selected.some(({ id }) => id === report.id);
  const all = page.reports.every(isSelected);
  return (
    <Table.ScrollContainer minWidth={1000} type="native">
      <Table
        className={table.table}
        aria-label="Reports"
        highlightOnHover
        verticalSpacing={8}
        horizontalSpacing="sm"
      >
        <Table.Thead>
          <Table.Tr>
            <Table.Th pr={0}>
              <Checkbox
                size="xs"
                radius="sm"
                aria-label="Select all on this page"
                checked={all}
                indeterminate={!all && page.reports.some(isSelected)}
                onChange={() => onSelect(page.reports, !all)}
              />
            </Table.Th>
            <Heading view={view} sort="name" label="Report" />
            <Heading view={view} sort="host" label="Host and GPU" />
            <Heading view={view} sort="kernels" label="Kernel count" isNumber />
            <Heading view={view} sort="duration" label="Duration" isNumber />
            <Heading view={view} sort="busy" label="Share of GPU time in kernels">
              <Group component="span" gap="sm" wrap="nowrap">
                {PARTS.map(({ kind, label }) => (
                  <Group component="span" key={kind} gap={5} wrap="nowrap">
                    <Swatch kind={kind} />
                    {label}
                  </Group>
                ))}
              </Group>
            </Heading>
            <Heading view={view} sort="when" label="Added" isNumber />
            <Table.Th aria-label="Actions" />
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {page.reports.map((report) => (
            <ReportRow
              key={report.id}
              report={report}
              view={view}
              matchedKernel={page.matchedKernels[report.id]}
              selected={isSelected(report)}
              onSelect={(wanted) => onSelect([report], wanted)}
              onDelete={() => onDelete(report)}
            />
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}

interface HeadingProps {
  view: View;
  sort: Sort;
  label: string;
  isNumber?: boolean;
  /** Shown in place of the label. */
  children?: ReactNode;
}

function Heading({ view, sort, label, isNumber, children }: HeadingProps) {
  const active = view.sort === sort;
  // Words start from A, and figures from the largest.
  const ascending = active ? view.ascending : sort === "name" || sort === "host";
  const arrow = ascending ? <ArrowUp size={13} /> : <ArrowDown size={13} />;
  return (
    <Table.Th
      className={isNumber ? table.number : undefined}
      aria-sort={active ? (ascending ? "ascending" : "descending") : undefined}
    >
      <UnstyledButton
        className={classes.sort}
        aria-label={label}
        title={`Sort by: ${label}`}
        onClick={() => changeView({ sort, ascending: active ? !ascending : ascending })}
      >
        {isNumber && arrow}
        {children ?? label}
        {!isNumber && arrow}
      </UnstyledButton>
    </Table.Th>
  );
}
