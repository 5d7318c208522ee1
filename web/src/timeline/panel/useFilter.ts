import { useDebouncedValue } from "@mantine/hooks";
import type { EventFilter } from "../data/queries";
import type { TimelineModel } from "../model";
import { useStore } from "../store";

/** The events that the panel's tables cover: the selected range or else all, as searched. */
export function useFilter(model: TimelineModel): EventFilter {
  const selection = useStore(model.state, (state) => state.selection);
  const search = useStore(model.state, (state) => state.search);
  const [text] = useDebouncedValue(search, 200);
  return { ...(selection ?? model.bounds), text };
}

export function describeNoEvents({ text }: EventFilter): string {
  return text ? `No event here has “${text}” in its name.` : "No event lies in the selected range.";
}
