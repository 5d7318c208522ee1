import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { Subject, TrendPointSchema } from "../gen/warpline/v1/comparison_pb";
import { entriesOf, formatFigure, mismatchesOf, pagingNotesOf, ticksFor } from "./trend";

test("a report is set against the nearest earlier one that gave a figure", () => {
  const points = [
    { run: { report: "d" }, timeNs: 150n },
    { run: { report: "c" }, problem: "it is truncated" },
    { run: { report: "b" }, timeNs: 100n },
    { run: { report: "a" }, timeNs: 0n },
  ].map((point) => create(TrendPointSchema, point));
  expect(entriesOf(points).map((one) => [one.reportId, one.previousId, one.changePercent])).toEqual(
    [
      ["d", "b", 50],
      ["c", undefined, undefined],
      ["b", "a", undefined],
      ["a", undefined, undefined],
    ],
  );
});

test("a peak is followed in bytes, whether or not its runs have steps", () => {
  const entries = entriesOf([
    create(TrendPointSchema, { run: { steps: 5n }, bytes: 3n << 30n }),
    create(TrendPointSchema, { run: {}, bytes: 2n << 30n }),
    create(TrendPointSchema, { run: {}, bytes: 0n }),
  ]);
  expect(entries.map(({ point, changePercent }) => [formatFigure(point), changePercent])).toEqual([
    ["3.00 GiB", 50],
    ["2.00 GiB", undefined],
    ["0 B", undefined],
  ]);
  expect(mismatchesOf(entries)).toEqual([]);
  expect(ticksFor([2 ** 31, 3 * 2 ** 30], true).map((tick) => tick / 2 ** 30)).toEqual([
    1.75, 2, 2.25, 2.5, 2.75, 3, 3.25,
  ]);
});

test("runs that are not alike are pointed out, if they are in the chart", () => {
  const notesOf = (problem: string) =>
    mismatchesOf(
      entriesOf([
        create(TrendPointSchema, { run: { gpu: "H100", steps: 5n } }),
        create(TrendPointSchema, { run: { gpu: "A100" }, problem }),
      ]),
    );
  expect(notesOf("")).toEqual([
    expect.stringContaining("H100; A100"),
    expect.stringContaining("no step"),
  ]);
  expect(notesOf("it is empty")).toEqual([]);
});

test.each([[[0]], [[1000, 1001]], [[55.6e6, 60.9e6]], [[3, 9e12]]])(
  "a few ticks enclose %j without magnifying noise",
  (values) => {
    const ticks = ticksFor(values);
    const [first, last] = [ticks[0]!, ticks.at(-1)!];
    expect(first).toBeGreaterThanOrEqual(0);
    expect(first).toBeLessThanOrEqual(Math.min(...values));
    expect(last).toBeGreaterThanOrEqual(Math.max(...values));
    expect(last - first).toBeGreaterThanOrEqual(Math.max(...values) / 5);
    expect(ticks.length).toBeLessThanOrEqual(9);
  },
);

test("a name that was matched on several pages gets a note", () => {
  const view = { tags: [], subject: Subject.KERNEL, name: "gemm", range: "" };
  const [found, absent] = [
    [create(TrendPointSchema)],
    [create(TrendPointSchema, { problem: "x" })],
  ];
  expect(pagingNotesOf(view, [found, absent, found])).toHaveLength(1);
  expect(pagingNotesOf(view, [found, absent])).toEqual([]);
  expect(pagingNotesOf({ ...view, name: "" }, [found, found])).toEqual([]);
});
