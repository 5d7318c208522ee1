import { expect, test } from "vitest";
import * as viewport from "./viewport";

const HOURS_NS = 5 * 3600e9;
const span = (startNs: number, endNs: number) => ({ startNs, endNs });

test("zooming keeps the time under the pointer, to a nanosecond, hours in", () => {
  let view = span(0, 2 * HOURS_NS);
  const ns = viewport.timeAt(view, 1000, 371);
  for (let step = 0; step < 200; step++) view = viewport.zoomed(view, 0.8, 0.371);
  expect(viewport.lengthOf(view)).toBeCloseTo(10, 1);
  expect(Math.abs(viewport.timeAt(view, 1000, 371) - ns)).toBeLessThan(0.5);
});

test("a view stays within its bounds and keeps its length if it can", () => {
  const bounds = span(-100, 1000);
  expect(viewport.confine(span(900, 1200), bounds)).toEqual(span(700, 1000));
  expect(viewport.confine(span(-5000, 5000), bounds)).toEqual(bounds);
  expect(viewport.confine(span(50, 50), bounds)).toEqual(span(45, 55));
});

test("a window is whole buckets of a power of two, within the server's limit", () => {
  for (const widthPx of [1, 800, 1192, 2666, 5000]) {
    for (let lengthNs = 10; lengthNs < HOURS_NS; lengthNs *= 1.37) {
      const view = viewport.around(-12345.6, lengthNs);
      const bucketNs = viewport.bucketFor(view, widthPx);
      const window = viewport.spanToFetch(view, bucketNs);
      expect(Number.isInteger(Math.log2(bucketNs))).toBe(true);
      expect(Number.isInteger(window.startNs / bucketNs)).toBe(true);
      expect(viewport.lengthOf(window) / bucketNs).toBeLessThanOrEqual(8192);
      expect(viewport.contains(window, viewport.zoomed(view, 2.99, 0.5))).toBe(true);
    }
  }
});

test("an animation arrives, even at the deepest zoom hours in", () => {
  const target = span(HOURS_NS + 5, HOURS_NS + 15);
  let shown = span(HOURS_NS, HOURS_NS + 40);
  for (let frame = 0; frame < 120; frame++) shown = viewport.eased(shown, target, 4);
  expect(shown).toBe(target);
});

test("revealing an event changes the view no more than it must", () => {
  const view = span(0, 1000);
  expect(viewport.revealing(view, span(100, 200))).toBe(view);
  expect(viewport.revealing(view, span(5000, 5100))).toEqual(span(4550, 5550));
  expect(viewport.revealing(view, span(500, 502))).toEqual(span(481, 521));
  expect(viewport.revealing(view, span(0, 4000))).toEqual(span(-1000, 5000));
});
