import { Button, Divider, Group, Paper, Table, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import table from "./table.module.css";
import { useViewParams } from "./useViewParams";
import { formatCount } from "../format/units";

interface Props<Row> {
  /** Stands for it in the address while all its rows are shown. */
  id: string;
  title: string;
  remark: string;
  /** The most important first. */
  rows: readonly Row[];
  /** How many of them are shown at first. */
  few: number;
  /** How many there are to show, if `rows` lacks some until all are asked for. */
  total?: number;
  /** Stand beside the title. */
  controls?: ReactNode;
  /** Stands above the table. */
  lead?: ReactNode;
  /** Stands in for the table while there are no rows. */
  empty?: string;
  /** A table that has less room scrolls. */
  minWidth?: number;
  head: ReactNode;
  children: (shown: readonly Row[]) => ReactNode;
}

/** A table that starts with its first few rows. There is none without rows or `empty`. */
export function Section<Row>(props: Props<Row>) {
  const {
    id,
    title,
    remark,
    rows,
    few,
    total = rows.length,
    controls,
    lead,
    empty,
    head,
    children,
  } = props;
  const { minWidth = 480 } = props;
  const showsAll = useShowsAll(id);
  if (rows.length === 0 && !empty) return null;
  return (
    <Paper component="section" aria-label={title} withBorder style={{ overflow: "hidden" }}>
      <Group gap="sm" align="baseline" px="md" pt="sm" pb={2} style={{ rowGap: 0 }}>
        <Title order={2} size="h4">
          {title}
        </Title>
        <Text size="xs" c="dimmed" mr="auto">
          {remark}
        </Text>
        {controls}
      </Group>
      {lead}
      {rows.length === 0 ? (
        <Text size="sm" c="dimmed" px="md" pb="sm">
          {empty}
        </Text>
      ) : (
        <Table.ScrollContainer minWidth={minWidth} type="native">
          <Table className={table.table} aria-label={title} highlightOnHover verticalSpacing={5}>
            <Table.Thead>
              <Table.Tr>{head}</Table.Tr>
            </Table.Thead>
            <Table.Tbody>{children(showsAll ? rows : rows.slice(0, few))}</Table.Tbody>
          </Table>
        </Table.ScrollContainer>
      )}
      <ShowAll id={id} hidden={total - few} />
    </Paper>
  );
}

export function useShowsAll(id: string): boolean {
  return useViewParams()[0].getAll("all").includes(id);
}

/** The foot of the list `id`, which at first hides `hidden` entries. */
export function ShowAll({ id, hidden }: { id: string; hidden: number }) {
  const [params, change] = useViewParams();
  const others = params.getAll("all").filter((other) => other !== id);
  const showsAll = useShowsAll(id);
  if (hidden <= 0) return null;
  return (
    <>
      <Divider />
      <Button
        variant="subtle"
        size="xs"
        m={4}
        onClick={() => change({ all: showsAll ? others : [...others, id] })}
      >
        {showsAll ? "Show fewer" : `Show ${formatCount(hidden)} more`}
      </Button>
    </>
  );
}
