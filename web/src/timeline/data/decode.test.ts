import { expect, test } from "vitest";
import { throughTheWire } from "./testing";

const plain = (columns: object | undefined) =>
  Object.fromEntries(
    Object.entries(columns ?? {}).map(([key, values]) => [key, [...(values as Float64Array)]]),
  );

test("it reads what the generated encoder writes", () => {
  const lane = {
    startNs: [-5, 300, 18_000_456_789_012],
    endNs: [0, 301, 18_000_456_789_013],
    count: [1, 128, 2 ** 32 - 1],
    index: [0, 16_384, 2 ** 31],
    label: [1, 0, 1],
    coverage: new Uint8Array([255, 0, 7]),
  };
  const counter = { startNs: [1], min: [0.5], max: [2 ** 40], last: [3], endNs: [9] };
  const [slices, values] = throughTheWire({
    bucketNs: 2n ** 40n,
    rows: [{ lanes: [{}, lane] }, { row: 300, counter }],
    labels: [{ name: "é" }, { idleCause: 2 }],
  });
  expect([slices?.row, values?.row]).toEqual([0, 300]);
  expect(slices?.lanes[0]?.startNs).toHaveLength(0);
  expect(plain(slices?.lanes[1])).toEqual(plain(lane));
  expect(slices?.counter).toBeUndefined();
  expect(plain(values?.counter)).toEqual(counter);
  expect(values?.labels).toMatchObject([{ name: "é" }, { name: "", idleCause: 2 }]);
});
