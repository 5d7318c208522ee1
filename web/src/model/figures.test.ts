import { expect, test } from "vitest";
import { FigureUnit } from "../gen/warpline/v1/kernels_pb";
import { formatDelta, formatValue } from "./figures";

const { NUMBER, PERCENT, NANOSECONDS, BYTES, BYTES_PER_SECOND, HERTZ, FLOPS } = FigureUnit;

test.each([
  [0, PERCENT, "0%"],
  [89.34, PERCENT, "89.3%"],
  [181_500, NANOSECONDS, "182 µs"],
  [256 << 20, BYTES, "256 MiB"],
  [2.9951e12, BYTES_PER_SECOND, "3 TB/s"],
  [999.9e6, HERTZ, "1 GHz"],
  [66.9e12, FLOPS, "66.9 TFLOP/s"],
  [0.00123456, NUMBER, "0.00123"],
  [3e-9, NUMBER, "3.0e-9"],
  [17_716_740_096, NUMBER, "17,716,740,096"],
])("%d in unit %d reads %s", (value, unit, text) => {
  expect(formatValue(value, unit)).toBe(text);
});

test("what the GPU did not give is never a number", () => {
  for (const unit of [NUMBER, PERCENT, NANOSECONDS, BYTES, FLOPS]) {
    for (const value of [undefined, NaN, Infinity]) {
      expect(formatValue(value, unit)).toBe("unavailable");
      expect(formatDelta(value, 1, unit) + formatDelta(1, value, unit)).toBe("");
    }
  }
  expect(formatValue(0, NUMBER)).toBe("0");
});

test("a percentage changes by points, and all else by a share", () => {
  expect(formatDelta(30, 20, PERCENT)).toBe("+10.0 pt");
  expect(formatDelta(15, 20, NANOSECONDS)).toBe("−25.0%");
  expect(formatDelta(640, 20, BYTES)).toBe("×32");
  expect(formatDelta(1, 8000, BYTES)).toBe("÷8,000");
  expect(formatDelta(5, 0, NUMBER)).toBe("from 0");
  expect(formatDelta(0, 0, NUMBER)).toBe("same");
});
