import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import {
  ComparisonSchema,
  DifferenceSchema,
  Subject,
  Trend,
} from "../gen/warpline/v1/comparison_pb";
import {
  conclusionOf,
  describeChange,
  formatChange,
  formatPercentChange,
  scaleOf,
} from "./differences";

type Total = MessageInitShape<typeof DifferenceSchema>;

function total(subject: Subject, trend: Trend, newNs: bigint): Total {
  const changeNs = newNs - 100n;
  return {
    subject,
    trend,
    baseNs: 100n,
    newNs,
    changeNs,
    changePercent: Number(changeNs),
    noisePercent: 4,
  };
}

function conclude(steps: bigint, ...totals: Total[]) {
  return conclusionOf(create(ComparisonSchema, { newRuns: [{ steps }], totals }));
}

test("a conclusion leads with the step", () => {
  expect(conclude(9n, total(Subject.FAST_STEP, Trend.FASTER, 54n))).toEqual({
    sentence: "The step takes 46.0% less time.",
    detail: "The fast step went from 100 ns to 54 ns. Chance alone may give ±4.0%.",
  });
  expect(conclude(0n, total(Subject.MEAN_STEP, Trend.SLOWER, 110n)).sentence).toBe(
    "The run takes 10.0% more time.",
  );
});

test("a change within the noise is not called one", () => {
  const { sentence, detail } = conclude(9n, total(Subject.FAST_STEP, Trend.WITHIN_NOISE, 103n));
  expect(sentence).toBe("The step did not change beyond the noise.");
  expect(detail).toContain("would hide a smaller change");
});

test("a stall that only the mean step shows is not hidden behind the fast step", () => {
  const { sentence, detail } = conclude(
    9n,
    total(Subject.FAST_STEP, Trend.WITHIN_NOISE, 100n),
    total(Subject.MEAN_STEP, Trend.SLOWER, 150n),
  );
  expect(sentence).toBe("The mean step takes 50.0% more time.");
  expect(detail).toMatch(/The fast step stayed within the noise\.$/);
});

test("changes carry a sign, unless they round to nothing", () => {
  expect([1500n, -2_000_000_000_000n, 0n].map(formatChange)).toEqual([
    "+1.50 µs",
    "−33 min 20 s",
    "0 ns",
  ]);
  expect([9.51, -0.04, 12345.6].map(formatPercentChange)).toEqual(["+9.5%", "0.0%", "+12,346%"]);
  const vanished = create(DifferenceSchema, { trend: Trend.VANISHED, changePercent: -100 });
  expect(describeChange(vanished)).toBe("vanished");
});

test("a bar's scale holds the noise as well as the change", () => {
  const noisy = create(DifferenceSchema, { baseNs: 1000n, changeNs: -10n, noisePercent: 5 });
  expect(scaleOf([noisy])).toBe(50);
  expect(scaleOf([noisy, create(DifferenceSchema, { changeNs: -70n })])).toBe(70);
});
