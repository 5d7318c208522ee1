import { expect, test } from "vitest";
import { formatInstant, rulerFor } from "./ticks";

const labels = (startNs: number, endNs: number) =>
  rulerFor({ startNs, endNs }, 400).ticks.map(({ label }) => label);

test("an instant keeps every nanosecond", () => {
  expect(formatInstant(18_000_456_789_012)).toBe("18,000.456 789 012 s");
  expect(formatInstant(1_500_000)).toBe("0.001 500 s");
  expect(formatInstant(1_500_000, true)).toBe("0.001 500 000 s");
  expect(formatInstant(-1)).toBe("−0.000 000 001 s");
  expect(formatInstant(0)).toBe("0 s");
});

test("hours in, labels count single nanoseconds from a round origin", () => {
  const startNs = 18_000_456_789_012;
  const ruler = rulerFor({ startNs, endNs: startNs + 10 }, 1000);
  expect(ruler.originNs).toBe(18_000_456_789_000);
  expect(ruler.ticks).toHaveLength(11);
  expect(ruler.ticks[1]).toEqual({ ns: startNs + 1, label: "+13 ns" });
});

test("labels use the unit that suits the step", () => {
  expect(labels(0, 4e9)).toEqual(["0 s", "1 s", "2 s", "3 s", "4 s"]);
  expect(labels(2.5e9, 2.56e9)).toEqual(["+500 ms", "+520 ms", "+540 ms", "+560 ms"]);
  expect(labels(-2000, 2000)).toEqual(["−2 µs", "−1 µs", "0 µs", "1 µs", "2 µs"]);
});

test("the origin and a label add up to the tick's time at every scale", () => {
  const sizes: Record<string, number> = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 };
  for (const startNs of [-7_654_321_987, -5, 0, 18_000_456_789_012]) {
    for (let lengthNs = 10; lengthNs < 1e13; lengthNs *= 3) {
      const { originNs, ticks } = rulerFor({ startNs, endNs: startNs + lengthNs }, 1200);
      expect(ticks.length).toBeGreaterThan(3);
      for (const { ns, label } of ticks) {
        const [figure, unit] = label.replace("−", "-").replaceAll(",", "").split(" ");
        expect(originNs + Math.round(Number(figure) * sizes[unit!]!) - ns).toBe(0);
      }
    }
  }
});
