import { expect, test } from "vitest";
import {
  countOf,
  formatBytes,
  formatCount,
  formatDuration,
  formatInterval,
  formatPercent,
} from "./units";

test.each([
  [0, "0 ns"],
  [12.4, "12 ns"],
  [999, "999 ns"],
  [999.6, "1.00 µs"],
  [4448, "4.45 µs"],
  [999_499, "999 µs"],
  [999_500, "1.00 ms"],
  [313_788_526, "314 ms"],
  [65e9, "65.0 s"],
  [1000e9, "16 min 40 s"],
  [3599.9e9, "1 h 0 min"],
  [-1500, "-1.50 µs"],
])("%d ns reads as %s", (ns, text) => {
  expect(formatDuration(ns)).toBe(text);
});

test("a short window late in a run keeps its ends apart", () => {
  expect(formatInterval(12_341_000_000n, 12_343_500_000n)).toEqual(["12.3410 s", "12.3435 s"]);
  expect(formatInterval(250_000_000n, 2_000_000_000n)).toEqual(["250 ms", "2.00 s"]);
  expect(formatInterval(5n, 5n)).toEqual(["5 ns", "5 ns"]);
});

test("bytes use binary units", () => {
  expect([0n, 512n, 1536n, 80n << 30n].map(formatBytes)).toEqual([
    "0 B",
    "512 B",
    "1.50 KiB",
    "80.0 GiB",
  ]);
});

test("counts stay exact beyond 2^53", () => {
  expect(formatCount(9_007_199_254_740_993n)).toBe("9,007,199,254,740,993");
  expect([countOf(1n, "row"), countOf(2480, "row")]).toEqual(["1 row", "2,480 rows"]);
});

test("a percentage is 0 or 100 only when it is exactly that", () => {
  expect([0, 0.01, 42.26, 99.99, 100].map(formatPercent)).toEqual([
    "0%",
    "<0.1%",
    "42.3%",
    ">99.9%",
    "100%",
  ]);
});
