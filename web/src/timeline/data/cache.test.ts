import { expect, test } from "vitest";
import { WindowCache } from "./cache";
import { windowOf } from "./testing";

const view = { startNs: 0, endNs: 100 };
const parts = (cache: WindowCache, bucketNs: number) =>
  cache.pieces(0, view, bucketNs).map((p) => [p.startNs, p.endNs, p.window.bucketNs]);

test("a coarser window fills what the best one leaves", () => {
  const cache = new WindowCache();
  cache.add(windowOf([40, 60], { bucketNs: 2 }));
  expect(parts(cache, 2)).toEqual([[40, 60, 2]]);
  cache.add(windowOf([-500, 500], { bucketNs: 16 }));
  expect(parts(cache, 2)).toEqual([
    [40, 60, 2],
    [0, 40, 16],
    [60, 100, 16],
  ]);
  expect(parts(cache, 16)).toEqual([[0, 100, 16]]);
  expect([cache.has(0, view, 2), cache.has(0, view, 16)]).toEqual([false, true]);
});

test("one window that holds the view is preferred to a newer that holds a part", () => {
  const cache = new WindowCache();
  cache.add(windowOf([-100, 200]));
  cache.add(windowOf([50, 350]));
  expect(parts(cache, 1)).toEqual([[0, 100, 1]]);
});

test("a full cache drops the oldest rows, but none that is wanted", () => {
  const cache = new WindowCache(2);
  for (const row of [0, 1, 2]) cache.add(windowOf([0, 100], { row, slices: [[1, 2]] }), [0]);
  expect([0, 1, 2].map((row) => cache.has(row, view, 1))).toEqual([true, false, true]);
});
