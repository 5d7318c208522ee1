import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { GpuHistorySchema, HostHistorySchema } from "../../gen/warpline/v1/live_pb";
import { ceilingOf, latestOf, panelsOf, rowsOf, spansWithin } from "./history";

const series = (key: string, unit: string, mean: number[], limit = 0) => ({
  title: key,
  gauge: { key, unit, limit },
  mean,
  min: mean.map((value) => value - 1),
  max: mean.map((value) => value + 1),
});

const gpu = create(GpuHistorySchema, {
  series: [
    series("gpu_active", "%", [50, NaN, 70, NaN]),
    series("sm_active", "%", [40, NaN, NaN, NaN]),
    series("dram_read", "B/s", [3e6, 0, 0, 0], 3e12),
    series("power", "W", [720, 100, 100, 100], 700),
    series("of_a_later_agent", "V", [1, 1, 1, 1]),
  ],
});

test("gauges share charts by their kind, and an unknown one gets its own", () => {
  const panels = panelsOf(gpu);
  expect(panels.map(({ title }) => title)).toEqual([
    "Activity",
    "DRAM",
    "power",
    "of_a_later_agent",
  ]);
  expect(panels.slice(0, 3).map(ceilingOf)).toEqual([100, 2 ** 22, 721]);
});

test("a step without a reading is a gap, and an old reading is not the latest", () => {
  const history = create(HostHistorySchema, { startUnixNs: 5_000_000n, stepNs: 1_000_000_000n });
  const rows = rowsOf(history, gpu.series.slice(0, 2));
  expect(rows[1]).toEqual({ ms: 1005, mean0: null, range0: null, mean1: null, range1: null });
  expect(rows[2]).toMatchObject({ mean0: 70, range0: [69, 71], mean1: null });
  expect(gpu.series.slice(0, 2).map(latestOf)).toEqual([70, undefined]);
});

test("spans end with what is kept", () => {
  const labels = (hours: bigint) => spansWithin(hours * 3_600_000_000_000n).map((s) => s.label);
  expect(labels(1n)).toEqual(["5 min", "30 min", "All"]);
  expect(labels(24n)).toEqual(["5 min", "30 min", "6 h", "24 h"]);
});
