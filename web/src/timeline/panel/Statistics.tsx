import { Button, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { DataTable } from "../../components/DataTable";
import { summaryQuery, type EventFilter } from "../data/queries";
import type { TimelineModel } from "../model";
import { useStore } from "../store";
import { Notice, Pending } from "./Notice";
import classes from "./Panel.module.css";
import { describeNoEvents, useFilter } from "./useFilter";

const ROWS_AT_A_TIME = 50;

export function Statistics({ model }: { model: TimelineModel }) {
  const hasSelection = useStore(model.state, ({ selection }) => selection !== undefined);
  const filter = useFilter(model);
  if (hasSelection) return <Summary key={JSON.stringify(filter)} {...{ model, filter }} />;
  return (
    <Notice text="Drag on the ruler, or with Shift, to see where the time of a range went.">
      <Button size="xs" variant="default" onClick={() => model.selectRange(model.state.get().view)}>
        Select the time in view
      </Button>
    </Notice>
  );
}

function Summary({ model, filter }: { model: TimelineModel; filter: EventFilter }) {
  const query = useQuery(summaryQuery(model.report.id, filter));
  const [shown, setShown] = useState(ROWS_AT_A_TIME);
  if (!query.data) return <Pending query={query} />;
  const { columns, rows, notes } = query.data;
  if (rows.length === 0) return <Notice text={describeNoEvents(filter)} />;
  const kindColumn = columns.findIndex(({ key }) => key === "kind");
  return (
    <div className={classes.statistics}>
      {notes.map((note) => (
        <Text key={note} size="xs" c="dimmed" px="md" py={4}>
          {note}
        </Text>
      ))}
      <DataTable
        label="Statistics of the selection"
        columns={columns}
        rows={rows.slice(0, shown)}
        namesSymbol={({ cells }) => cells[kindColumn]?.value.value === "kernel"}
      />
      {shown < rows.length && (
        <Button size="xs" variant="default" m="xs" onClick={() => setShown(shown + ROWS_AT_A_TIME)}>
          Show more
        </Button>
      )}
    </div>
  );
}
