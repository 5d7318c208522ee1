import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { TimelineRowSchema } from "../gen/warpline/v1/timeline_pb";
import { throughTheWire, windowOf } from "./data/testing";
import { counterAt, sliceAt } from "./hit";

test("a point picks the slice under it, or the nearest within reach", () => {
  const slices: [number, number][] = [
    [10, 50],
    [54, 54],
    [90, 95],
  ];
  const pieces = [{ startNs: 0, endNs: 100, window: windowOf([0, 100], { row: 3, slices }) }];
  const picked = (ns: number) => sliceAt(pieces, 0, ns, 3)?.key.index;
  expect([0, 8, 49, 51, 53, 56, 70, 97, 99].map(picked)).toEqual([
    ...[undefined, 0, 0, 0],
    ...[1, 1, undefined, 2, undefined],
  ]);
  expect(sliceAt(pieces, 0, 92, 3)).toMatchObject({ key: { row: 3 }, label: { name: "slice 2" } });
  expect(sliceAt(pieces, 1, 20, 3)).toBeUndefined();
});

test("a GPU's metric has no value in a gap", () => {
  const counter = { startNs: [16, 80], endNs: [40, 90], min: [1, 7], max: [9, 7], last: [4, 7] };
  const span = { startNs: 0, endNs: 120 };
  const window = { ...throughTheWire({ rows: [{ counter }] })[0]!, ...span, bucketNs: 8 };
  const row = create(TimelineRowSchema, { gauge: { unit: "W" } });
  const at = (ns: number) => counterAt([{ ...span, window }], row, ns)?.last;
  expect([30, 60, 85, 110].map(at)).toEqual([4, undefined, 7, undefined]);
});

test("a counter has a spread within a bucket, and its last value after it", () => {
  const counter = { startNs: [16], min: [1], max: [9], last: [4] };
  const span = { startNs: 0, endNs: 100 };
  const window = { ...throughTheWire({ rows: [{ counter }] })[0]!, ...span, bucketNs: 8 };
  const at = (ns: number) => counterAt([{ ...span, window }], create(TimelineRowSchema), ns);
  expect(at(5)).toBeUndefined();
  expect(at(18)).toMatchObject({ min: 1, max: 9 });
  expect(at(60)).toMatchObject({ min: 4, max: 4 });
});
