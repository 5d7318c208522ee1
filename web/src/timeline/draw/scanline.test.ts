import { expect, test } from "vitest";
import { windowOf } from "../data/testing";
import { Scanline } from "./scanline";

/** Ten pixels of a million nanoseconds. A pixel's colour is its slice's place, from 1. */
function paint(slices: [number, number, number?][]) {
  const view = { startNs: 0, endNs: 10e6 };
  const colors = new Uint32Array(slices.map((_, place) => place + 1));
  const line = new Scanline(10);
  line.add(windowOf([0, 10e6], { slices }).lanes[0]!, colors, view, view);
  const pixels = new Uint32Array(10);
  line.flush(pixels, 0, 120);
  return { colors: [...pixels].map((p) => p & 0xffffff), alphas: [...pixels].map((p) => p >>> 24) };
}

test("an instant still shows, even in the gap after a long slice", () => {
  const { colors, alphas } = paint([
    [-1e15, 5e6],
    [4.9e6, 4.9e6],
    [8e6, 8e6 + 1],
  ]);
  expect(colors).toEqual([1, 1, 1, 1, 2, 0, 0, 0, 3, 0]);
  expect(alphas[8]).toBe(120);
});

test("neighbours are kept apart by a pixel", () => {
  const { colors } = paint([
    [0, 5e6],
    [5e6, 1e15],
  ]);
  expect(colors).toEqual([1, 1, 1, 1, 0, 2, 2, 2, 2, 2]);
});

test("a pixel is as opaque as it is covered, in the colour of what covers most", () => {
  const { colors, alphas } = paint([
    [0, 1e6, 25],
    [1e6, 2e6, 128],
    [2e6, 2.25e6],
    [2.25e6, 3e6],
  ]);
  expect(alphas[0]).toBeLessThan(alphas[1]!);
  expect(alphas[1]).toBeLessThan(255);
  expect([colors[2], alphas[2]]).toEqual([4, 255]);
});
