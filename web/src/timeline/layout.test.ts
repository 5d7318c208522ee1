import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { GroupKind, RowKind, TimelineSchema } from "../gen/warpline/v1/timeline_pb";
import { laneAt } from "./hit";
import { bandsOf, foldedGroups, laneTop, layOut, placeRow, treeTop, type Folding } from "./layout";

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

const { PROCESS, THREAD } = GroupKind;
const sampled = (firstKind: RowKind) =>
  create(TimelineSchema, {
    groups: [
      { id: 0, kind: PROCESS },
      { id: 1, parent: 0, kind: THREAD },
      { id: 2, parent: 0, kind: THREAD },
      { id: 3, kind: PROCESS },
      ...[4, 5, 6].map((id) => ({ id, parent: 3, kind: THREAD })),
    ],
    rows: [
      { group: 1, kind: firstKind, eventCount: 9n },
      { group: 1, kind: RowKind.THREAD_STATE, eventCount: 99n },
      { group: 2, kind: RowKind.THREAD_STATE, eventCount: 99n },
      { group: 2, kind: RowKind.SAMPLES, eventCount: 5n },
      { group: 4, kind: RowKind.THREAD_STATE, eventCount: 999n },
      { group: 5, kind: RowKind.SAMPLES, eventCount: 5n },
      { group: 6, kind: RowKind.SAMPLES, eventCount: 5n },
    ].map((row, id) => ({ ...row, id, laneCount: 1 })),
  });

test("threads and processes that were only sampled open folded, and show their samples", () => {
  const timeline = sampled(RowKind.API);
  expect(foldedGroups(timeline, [])).toEqual(new Set([2, 3, 4, 5, 6]));
  const { tree } = layOut(timeline, { pinnedRows: [], toggledGroups: [], toggledRows: [] });
  expect(tree.map(({ row }) => row?.id)).toEqual([undefined, undefined, 0, 1, 3, 5]);
  expect(tree[3]!.heightPx).toBeLessThan(tree[2]!.heightPx);
});

test("where nothing else was recorded, the most sampled threads open unfolded", () => {
  expect(foldedGroups(sampled(RowKind.SAMPLES), [])).toEqual(new Set([4]));
});
