import { Group, Progress, Table } from "@mantine/core";
import type { ReactNode } from "react";
import { formatCount } from "../format/units";
import { Unit, type Cell, type Column, type Row } from "../gen/warpline/v1/statistics_pb";
import { arrangeColumns, formatCellOf, type ShownColumn } from "../model/stats";
import { LongName } from "./LongName";
import table from "./table.module.css";

interface Props {
  label: string;
  columns: Column[];
  rows: Row[];
  mostColumns?: number;
  /** Links to show after a row's name. */
  linksOf?: (row: Row) => ReactNode;
  /** For a table in which only some names are C++ symbols. */
  namesSymbol?: (row: Row) => boolean;
}

/** Any table from the server, formatted by its columns' units alone. */
export function DataTable({ label, columns, rows, mostColumns, linksOf, namesSymbol }: Props) {
  const shown = arrangeColumns(columns, mostColumns);
  return (
    <Table.ScrollContainer minWidth={960} maxHeight="75vh" type="native">
      <Table className={table.table} aria-label={label} highlightOnHover stickyHeader>
        <Table.Thead>
          <Table.Tr>
            {shown.map(({ index, title, isText }) => (
              <Table.Th key={index} className={isText ? undefined : table.number}>
                {title}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row, rowIndex) => (
            <Table.Tr key={rowIndex}>
              {shown.map((column, position) => (
                <DataCell
                  key={column.index}
                  cell={row.cells[column.index]}
                  column={column}
                  text={formatCellOf(row, columns, column.index)}
                  isSymbol={column.unit === Unit.SYMBOL && (namesSymbol?.(row) ?? true)}
                  isFirst={position === 0}
                  links={position === 0 && linksOf?.(row)}
                />
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}

function DataCell({
  cell,
  column,
  text,
  isSymbol,
  isFirst,
  links,
}: {
  cell?: Cell;
  column: ShownColumn;
  text: string;
  isSymbol: boolean;
  isFirst: boolean;
  links: ReactNode;
}) {
  const value = cell?.value.value;
  if (column.isText && isFirst) {
    return (
      <Table.Td className={table.fill}>
        <div className={table.named}>
          <LongName name={text} isSymbol={isSymbol} />
          {links}
        </div>
      </Table.Td>
    );
  }
  if (value === undefined || typeof value === "string")
    return (
      <Table.Td className={table.words} title={text}>
        {text}
      </Table.Td>
    );

  if (column.unit === Unit.PERCENT) {
    return (
      <Table.Td className={table.number}>
        <Group gap={0} wrap="nowrap" justify="space-between" w={116}>
          <Progress value={Number(value)} w={60} size={6} color="var(--color-kernel)" aria-hidden />
          {text}
        </Group>
      </Table.Td>
    );
  }
  const exact = column.unit === Unit.NANOSECONDS ? `${formatCount(value)} ns` : undefined;
  return (
    <Table.Td className={table.number} title={exact}>
      {text}
    </Table.Td>
  );
}
