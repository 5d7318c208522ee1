// Moving the selection from event to event with the arrow keys.
import { queryClient } from "../../api/cache";
import { hasStatus } from "../../api/client";
import { eventQuery, isSameEvent, spanOf } from "../data/queries";
import { sliceAt } from "../hit";
import { LANE_PX } from "../layout";
import type { Stage } from "../stage";
import { around, clamp, lengthOf, middleOf, overlaps } from "../viewport";

/** To the next event of the lane, or the one before. */
export async function stepAlong(stage: Stage, direction: 1 | -1): Promise<void> {
  const { model } = stage;
  const from = model.state.get().event;
  if (!from) return stepAcross(stage, 1);
  const key = { ...from, index: from.index + direction };
  if (key.index < 0) return;
  try {
    const { event } = await queryClient.fetchQuery(eventQuery(model.report.id, key));
    const { view, event: selected } = model.state.get();
    if (!event || !isSameEvent(from, selected)) return;
    model.selectEvent(key);
    const span = spanOf(event);
    if (!overlaps(view, span)) model.show(around(span.startNs, lengthOf(view)));
  } catch (error) {
    // The lane has no more events.
    if (!hasStatus(error, 404)) model.transient.set({ error: error as Error });
  }
}

/** To the nearest event in the next lane, below or above, that has any in view. */
export function stepAcross(stage: Stage, direction: 1 | -1): void {
  const { model, shown } = stage;
  const { event: from, scrollPx } = model.state.get();
  const lanes = model.layout.tree.flatMap(({ group, row, laneCount, topPx }) =>
    row && !group ? Array.from({ length: laneCount }, (_, lane) => ({ row, lane, topPx })) : [],
  );
  const start = from
    ? lanes.findIndex(({ row, lane }) => row.id === from.row && lane === from.lane) + direction
    : lanes.findIndex(({ topPx }) => topPx >= scrollPx);
  const ns = clamp(middleOf(model.event ? spanOf(model.event) : shown), shown.startNs, shown.endNs);
  for (let place = start; place >= 0 && place < lanes.length; place += direction) {
    const { row, lane } = lanes[place]!;
    const hit = sliceAt(stage.piecesOf(row.id), lane, ns, lengthOf(shown));
    if (hit && overlaps(hit, shown)) return model.selectEvent(hit.key);
  }
  // Rows further off have not been fetched yet.
  model.scrollBy(direction * 4 * LANE_PX);
}
