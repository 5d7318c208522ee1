import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { RowKind, TimelineSchema } from "../gen/warpline/v1/timeline_pb";
import { laneAt } from "./hit";
import { bandsOf, laneTop, layOut, placeRow, treeTop, type Folding } from "./layout";

const timeline = create(TimelineSchema, {
  groups: [
    { id: 0, title: "host" },
    { id: 1, parent: 0, title: "gpu" },
    { id: 2, parent: 0, title: "thread" },
  ],
  rows: [
    { id: 0, group: 1, title: "idle", kind: RowKind.IDLE, laneCount: 1, eventCount: 99n },
    { id: 1, group: 1, title: "stream", kind: RowKind.STREAM, laneCount: 1, eventCount: 50n },
    { id: 2, group: 2, title: "ranges", kind: RowKind.NVTX, laneCount: 3, eventCount: 9n },
    { id: 3, group: 2, title: "stack", kind: RowKind.FUNCTION, laneCount: 90, eventCount: 9n },
  ],
});

const laidOut = (folding: Partial<Folding>) =>
  layOut(timeline, { pinnedRows: [], toggledGroups: [], toggledRows: [], ...folding });

test("a folded group hides its rows and shows the busiest in their place", () => {
  const layout = laidOut({ toggledGroups: [1], pinnedRows: [77] });
  const titles = layout.tree.map(({ group, row }) => (group ?? row)?.title);
  expect(titles).toEqual(["host", "gpu", "thread", "ranges", "stack"]);
  expect(layout.tree[1]?.row?.title).toBe("stream");
  expect(placeRow(timeline, layout, 0, 0)?.entry).toBe(layout.tree[1]);
  expect(layout.pinned).toEqual([]);
});

test("a deep row opens folded", () => {
  expect(laidOut({}).tree.at(-1)).toMatchObject({ folded: true, lanePx: 1, laneCount: 40 });
  expect(laidOut({ toggledRows: [3] }).tree.at(-1)).toMatchObject({ folded: false, laneCount: 90 });
});

test("a lane is found where it is drawn, pinned or scrolled", () => {
  const layout = laidOut({ pinnedRows: [2], toggledRows: [3] });
  const bands = bandsOf(layout, 500, 600);
  expect(bands[0].placed.map(({ entry }) => entry.row?.id)).toEqual([3]);
  for (const [row, lane] of [
    [2, 1],
    [3, 30],
  ] as const) {
    const placed = placeRow(timeline, layout, row, treeTop(layout, 600) - 500)!;
    expect(laneAt(bands, laneTop(placed, lane) + 1)).toEqual({ row: timeline.rows[row], lane });
  }
  expect(laneAt(bands, 5)).toBeUndefined();
});
