import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { GpuOccupancySchema } from "../../gen/warpline/v1/allocation_pb";
import { ReportSchema, SummarySchema } from "../../gen/warpline/v1/api_pb";
import { FindingSchema } from "../../gen/warpline/v1/diagnosis_pb";
import {
  AllocationSiteSchema,
  LiveMemorySchema,
  MemoryClass,
  MemoryGrouping,
  MemorySchema,
  MemorySpaceSchema,
  MemoryUsageSchema,
} from "../../gen/warpline/v1/memory_pb";
import { mayHaveMemory } from "../../model/report";
import {
  headlineOf,
  occupancyParts,
  rankFailures,
  remainderOf,
  siteKey,
  summaryFigures,
} from "./describe";
import { memoryCostOf, spaceOf } from "./finding";
import { byteTicks, closeUp, pointsOf, snap, stepFrom, stepsOf, stopsOf } from "./geometry";
import { timelineAt } from "./links";
import { MOST_ROWS, readQuestion, toMoment, toView } from "./view";

const GIB = 2n ** 30n;

// Nothing, then 100 bytes, then a short spike to 900 that leaves 200 for a long time.
const POINTS = pointsOf(
  create(MemoryUsageSchema, {
    startNs: [0, 1000, 3000, 5000],
    maxBytes: [0, 100, 100, 900],
    lastBytes: [0, 100, 100, 200],
    maxNs: [0, 1004, 3000, 5002],
    endNs: 10_240n,
  }),
);

const ask = (query: string) => readQuestion(new URLSearchParams(query));

test("the address gives the question, and what makes no sense is ignored", () => {
  expect(ask("space=2&class=pinned&gpu=a:1&at=-5&view=-10_70&by=range&all=alive")).toEqual({
    space: 2,
    memoryClass: MemoryClass.PINNED,
    gpu: "a:1",
    atNs: -5,
    view: { startNs: -10, endNs: 70 },
    grouping: MemoryGrouping.RANGE,
    limit: MOST_ROWS,
  });
  expect(ask("space=-1&class=constructor&at=1.5&view=7_7&by=name")).toEqual({});
  expect(ask("at=99999999999999999999&view=9_1")).toEqual({});
});

test("the first moment is a moment, and not the peak", () => {
  expect([toMoment(0n), toMoment(7.6), toMoment(undefined)]).toEqual([
    { at: "0" },
    { at: "8" },
    { at: "" },
  ]);
  expect(ask("at=0").atNs).toBe(0);
  expect(toView({ startNs: 1.2, endNs: 9 })).toEqual({ view: "1_9" });
});

test("a spike is drawn narrow, though its point is long", () => {
  expect(stepsOf(POINTS).map(({ ns, bytes }) => [ns, bytes])).toEqual([
    [0, 0],
    [1000, 100],
    [3000, 100],
    [5000, 900],
    [5012, 200],
    [10_240, 200],
  ]);
});

test("a click is drawn to a spike that is near, and else keeps its time", () => {
  for (const ns of [4960, 5001, 5040])
    expect(snap(POINTS, ns, 50)).toEqual({ ns: 5002, bytes: 900 });
  expect(snap(POINTS, 8000.4, 50)).toEqual({ ns: 8000, bytes: 200 });
  expect(snap(POINTS, 2000, 50)).toEqual({ ns: 2000, bytes: 100 });
  // The allocation has not happened yet at 1,001.
  expect(snap(POINTS, 1001, 0)).toEqual({ ns: 1004, bytes: 100 });
});

test("the keys stop at each level once, and stay at the ends", () => {
  const stops = stopsOf(POINTS);
  expect(stops).toEqual([0, 1004, 5002, 10_239]);
  expect([1, -1, 10, -10].map((count) => stepFrom(stops, 1004, count))).toEqual([
    5002, 0, 10_239, 0,
  ]);
  expect([stepFrom(stops, 3000, -1), stepFrom(stops, 0, -1)]).toEqual([1004, 0]);
});

test("a close-up stays within the view, and never becomes empty", () => {
  const view = { startNs: 0, endNs: 1000 };
  expect(closeUp(view, 500)).toEqual({ startNs: 450, endNs: 550 });
  expect(closeUp(view, 7000)).toEqual({ startNs: 900, endNs: 1000 });
  const { startNs, endNs } = closeUp({ startNs: 4, endNs: 5 }, 4);
  expect(startNs).toBeLessThan(endNs);
});

test("the axis is round in binary units and holds the most", () => {
  expect(byteTicks(70 * 2 ** 30).map((bytes) => bytes / 2 ** 30)).toEqual([0, 16, 32, 48, 64, 80]);
  expect(byteTicks(4096)).toEqual([0, 1024, 2048, 3072, 4096]);
  expect(byteTicks(0)).toEqual([0, 1]);
});

test("the rows that are shown and the remainder add up to what is alive", () => {
  const live = create(LiveMemorySchema, {
    groups: [{ bytes: 50n }, { bytes: 20n }, { bytes: 10n }],
    otherBytes: 5n,
    otherGroupCount: 4n,
    unknownBytes: 15n,
  });
  expect(remainderOf(live, 1)).toEqual([
    { name: "6 smaller groups", bytes: 35n },
    { name: "Unrecorded allocations", bytes: 15n },
  ]);
  expect(remainderOf({ ...live, otherBytes: 0n, unknownBytes: 0n }, 3)).toEqual([]);
});

test("what the host could not tell of a GPU is not passed off as free or as the process's", () => {
  const partsOf = (fields: MessageInitShape<typeof GpuOccupancySchema>) =>
    occupancyParts({ ...create(GpuOccupancySchema, fields), totalBytes: 100n }).map(
      ({ name, bytes }) => `${name} ${bytes}`,
    );
  expect(partsOf({ ownBytes: 60n, othersBytes: 30n, freeBytes: 9n })).toEqual([
    "This process 60",
    "Other processes 30",
    "Unattributed 1",
    "Free 9",
  ]);
  expect(partsOf({ freeBytes: 9n })).toEqual(["In use 91", "Free 9"]);
  expect(partsOf({ othersBytes: 30n })).toEqual([
    "Other processes 30",
    "Free, or this process's 70",
  ]);
  // The readings are not of one instant.
  expect(partsOf({ ownBytes: 99n, othersBytes: 0n, freeBytes: 9n })).toEqual([
    "This process 99",
    "Free 9",
  ]);
});

test("the failure that a PyTorch program died of leads", () => {
  const memory = create(MemorySchema, {
    spaces: [{ memoryClass: MemoryClass.DEVICE }, { memoryClass: MemoryClass.TENSORS }],
    failures: [
      { timeNs: 1n, recovered: true },
      { timeNs: 2n },
      { timeNs: 3n },
      { timeNs: 4n, space: 1 },
    ],
  });
  expect(rankFailures(memory).map(({ timeNs }) => timeNs)).toEqual([4n, 3n, 2n, 1n]);
});

test("only what lies on a GPU is a share of it", () => {
  const reasonOf = (memoryClass: MemoryClass, memoryBytes: bigint) =>
    headlineOf(
      create(MemorySpaceSchema, { memoryClass, peakBytes: 20n * GIB, gpu: { memoryBytes } }),
    ).reason;
  expect(reasonOf(MemoryClass.TENSORS, 80n * GIB)).toContain("25.0% of the GPU's 80.0 GiB");
  expect(reasonOf(MemoryClass.MANAGED, 80n * GIB)).not.toContain("%");
  expect(reasonOf(MemoryClass.DEVICE, 0n)).not.toContain("%");
});

test("sites of one name are told apart by their callers", () => {
  const keyOf = (line: number) =>
    siteKey(create(AllocationSiteSchema, { name: "Grow", stack: [{ file: "a.cc", line }] }));
  expect(keyOf(1)).toBe(keyOf(1));
  expect(keyOf(1)).not.toBe(keyOf(2));
});

test("the timeline keeps the chart's zoom if that holds the moment", () => {
  const report = create(ReportSchema, { id: "r", summary: { wallNs: 1_000_000n, gpus: [{}, {}] } });
  const space = create(MemorySpaceSchema, { gpu: { ordinal: 3 } });
  const zoom = { startNs: 0, endNs: 9 };
  expect(timelineAt(report, 5n, space, zoom)).toBe("/reports/r/timeline?view=0_9&marks=5_5&gpu=3");
  expect(timelineAt(report, 50_000n, undefined, zoom)).toBe(
    "/reports/r/timeline?view=40000_60000&marks=50000_50000",
  );
});

test("an older summary has no figures of memory, but its report has the tab", () => {
  expect(summaryFigures(create(SummarySchema))).toEqual([]);
  expect(mayHaveMemory(create(ReportSchema, { summary: { apiCallCount: 1n } }))).toBe(true);
  expect(mayHaveMemory(create(ReportSchema, { summary: { totalsOnly: true } }))).toBe(false);
});

test("a finding that costs no time gives what it knows of its bytes", () => {
  const costOf = (id: string, figures: Record<string, bigint>) =>
    Object.values(memoryCostOf(create(FindingSchema, { id, figures })) ?? {}).join(" ");
  expect(costOf("memory_growth", { bytes_per_step: GIB, step_count: 9n })).toBe(
    "Grows by 1.00 GiB in each of 9 steps",
  );
  expect(costOf("out_of_memory", { requested_bytes: GIB, alive_bytes: 0n })).toBe(
    "Could not get 1.00 GiB with 0 B alive",
  );
  expect(costOf("out_of_memory", { failure_count: 2n })).toBe("Failed allocations 2 ");
  expect(costOf("page_thrashing", { returned_bytes: GIB })).toBe("");
});

test("a growth leads to the space that it names first, and in full", () => {
  const titles = ["GPU 0 memory", "Pinned memory on a", "Pinned memory on ab"];
  const spaces = titles.map((title) => create(MemorySpaceSchema, { title }));
  const placeOf = (evidence: string) => spaceOf(create(FindingSchema, { evidence }), spaces);
  expect(placeOf("Each added 1 B to Pinned memory on ab. GPU 0 memory grows too.")).toBe(2);
  expect(placeOf("Each added 1 B to GPU 10 memory.")).toBeUndefined();
});
