import { Button, Divider, Group, Paper, Table, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import table from "../../components/table.module.css";
import { useViewParams } from "../../components/useViewParams";
import { formatCount } from "../../format/units";

interface Props<Row> {
  /** Stands for it in the address while all its rows are shown. */
  id: string;
  title: string;
  remark: string;
  /** The most important first. */
  rows: readonly Row[];
  /** How many of them are shown at first. */
  few: number;
  head: ReactNode;
  children: (shown: readonly Row[]) => ReactNode;
}

/** A table that starts with its first few rows. There is none without rows. */
export function Section<Row>(props: Props<Row>) {
  const { id, title, remark, rows, few, head, children } = props;
  const [params, change] = useViewParams();
  const others = params.getAll("all").filter((other) => other !== id);
  const showsAll = params.getAll("all").includes(id);
  if (rows.length === 0) return null;
  return (
    <Paper component="section" aria-label={title} withBorder style={{ overflow: "hidden" }}>
      <Group gap="sm" align="baseline" px="md" pt="sm" pb={2} style={{ rowGap: 0 }}>
        <Title order={2} size="h4">
          {title}
        </Title>
        <Text size="xs" c="dimmed">
          {remark}
        </Text>
      </Group>
      <Table.ScrollContainer minWidth={480} type="native">
        <Table className={table.table} aria-label={title} highlightOnHover verticalSpacing={5}>
          <Table.Thead>
            <Table.Tr>{head}</Table.Tr>
          </Table.Thead>
          <Table.Tbody>{children(showsAll ? rows : rows.slice(0, few))}</Table.Tbody>
        </Table>
      </Table.ScrollContainer>
      {rows.length > few && (
        <>
          <Divider />
          <Button
            variant="subtle"
            size="xs"
            m={4}
            onClick={() => change({ all: showsAll ? others : [...others, id] })}
          >
            {showsAll ? "Show fewer" : `Show ${formatCount(rows.length - few)} more`}
          </Button>
        </>
      )}
    </Paper>
  );
}
