import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { MemoryChartSchema, RooflineSchema } from "../../../gen/warpline/v1/kernels_pb";
import { layOut } from "./memoryLayout";
import { frameOf } from "./roofline";

function chartOf(units: string, ...flows: string[]) {
  return create(MemoryChartSchema, {
    units: units.split(" ").map((id) => ({ id })),
    flows: flows.map((flow) => ({ from: flow.split(">")[0], to: flow.split(">")[1] })),
  });
}

test("flows lie between their units, loads above stores, and none is lost", () => {
  const { places, links, others } = layOut(
    chartOf(
      "dram l2 l1 shared global kernel",
      "l2>dram",
      "dram>l2",
      "global>l1",
      "shared>kernel",
      "l2>shared",
    ),
  );
  expect(places.get("kernel")).toEqual({ column: 1, top: 1, bottom: 3 });
  expect(places.get("shared")).toEqual({ column: 3, top: 2, bottom: 3 });
  expect(
    links.map(({ column, top, flows }) => [column, top, flows.map((f) => f.rightwards)]),
  ).toEqual([
    [8, 1, [false, true]],
    [4, 1, [true]],
    [2, 2, [false]],
    [6, 1, []],
  ]);
  expect(others).toMatchObject([{ from: "l2", to: "shared" }]);
});

test("units that were not measured leave no gap", () => {
  expect(layOut(chartOf("kernel local l2 dram", "dram>l2"))).toMatchObject({
    stages: 2,
    links: [{ column: 2 }],
  });
});

test.each([1e-6, 0.25, 20, 3e9])("the roofline's axes hold a point at %d FLOP a byte", (x) => {
  const y = Math.min(6e13, 3e12 * x) / 50;
  const precisions = [{ peakFlops: 6e13, flops: y, flopPerByte: x, baselineFlops: 0 }];
  const { xTicks, yTicks, slope } = frameOf(
    create(RooflineSchema, { peakBytesPerSecond: 3e12, precisions }),
  )!;
  for (const point of [{ x, y }, ...slope]) {
    expect(point.x >= xTicks[0]! && point.x <= xTicks.at(-1)!).toBe(true);
    expect(point.y >= yTicks[0]! * 0.999 && point.y <= yTicks.at(-1)!).toBe(true);
  }
  expect(Math.max(xTicks.length, yTicks.length)).toBeLessThan(10);
});

test("there is no chart without peaks", () => {
  expect(frameOf(create(RooflineSchema, { precisions: [{ peakFlops: 6e13 }] }))).toBeUndefined();
});
