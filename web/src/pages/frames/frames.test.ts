import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { describe, expect, test } from "vitest";
import {
  FrameLimit,
  FrameSeriesSchema,
  FramesSchema,
  FrameStatisticsSchema,
  GpuCostSchema,
} from "../../gen/warpline/v1/frames_pb";
import {
  costFigures,
  countersOf,
  describeSeries,
  formatMean,
  formatRate,
  nestLabels,
  verdictOf,
} from "./describe";
import { around, frameAt, frameTicks, marksOf, pointsOf, scaleOf, type Point } from "./geometry";
import { chosenFrames, parsePipelineKey, queryOf, readChoice } from "./view";

const MS = 1e6;

function pointsTaking(timesMs: number[]): Point[] {
  return timesMs.map((ms, frame) => ({
    first: frame,
    last: frame,
    meanNs: ms * MS,
    maxNs: ms * MS,
  }));
}

const steady = (ms: number, count = 50) => Array<number>(count).fill(ms);
const cost = (fields: MessageInitShape<typeof GpuCostSchema>) => create(GpuCostSchema, fields);

describe("the address", () => {
  const read = (query: string) => readChoice(new URLSearchParams(query));

  test("gives back the choice that it was made of", () => {
    const choice = { series: 2, range: { first: 0, last: 30 }, frame: 0 };
    expect(read(queryOf(choice))).toEqual(choice);
    expect(chosenFrames(choice)).toEqual({ first: 0, last: 0 });
    expect(queryOf({ series: 0 })).toBe("");
  });

  test.each(["frames=9-3", "frames=3", "frames=1-2-3", "frames=-1-4", "frame=1e3", "series=x"])(
    "ignores %s",
    (query) => expect(read(query)).toEqual({ series: 0 }),
  );

  test("ignores a frame outside the range", () => {
    expect(chosenFrames(read("frames=3-9&frame=10"))).toEqual({ first: 3, last: 9 });
  });

  test("holds all 64 bits of a pipeline's key", () => {
    expect(parsePipelineKey("18446744073709551615")).toBe(2n ** 64n - 1n);
    for (const text of ["18446744073709551616", "0", "-1", "0x10", "", undefined]) {
      expect(parsePipelineKey(text)).toBeUndefined();
    }
  });
});

describe("the chart", () => {
  test("a point of several frames has their longest hitch, and the last has the rest", () => {
    const points = pointsOf(
      create(FramesSchema, {
        statistics: { count: 10n },
        chart: {
          firstFrame: 100n,
          framesPerPoint: 4n,
          meanNs: [1, 2, 3],
          maxNs: [1, 9, 3],
          gpuBusyNs: [0, -1, 2],
        },
        hitches: [
          { frame: 104n, durationNs: 5n },
          { frame: 106n, durationNs: 9n },
          { frame: 107n, durationNs: 6n },
        ],
      }),
    );
    expect(points.map((p) => [p.first, p.last, p.gpuNs, p.cpuNs, p.hitch?.frame])).toEqual([
      [100, 103, 0, undefined, undefined],
      [104, 107, undefined, undefined, 106n],
      [108, 109, 2, undefined, undefined],
    ]);
  });

  test("one long frame does not flatten the rest, unless that is asked for", () => {
    const points = pointsTaking([...steady(8), 500]);
    expect(scaleOf(points, false)).toMatchObject({ topNs: 20 * MS, hasOutliers: true });
    expect(scaleOf(points, true).topNs).toBeGreaterThanOrEqual(500 * MS);
  });

  test("a slow scene is no outlier", () => {
    const scale = scaleOf(pointsTaking([...steady(5), ...steady(40, 10)]), false);
    expect(scale.hasOutliers).toBe(false);
    expect(scale.topNs).toBeGreaterThanOrEqual(40 * MS);
  });

  test.each([
    [14, [240, 120, 60]],
    [40, [60, 30]],
    [0.2, []],
    [900, []],
    [0, []],
  ])("frames of %d ms are set against %j Hz", (ms, rates) => {
    const { budgets, ticks, topNs } = scaleOf(pointsTaking(steady(ms)), false);
    expect(budgets.map(({ hz }) => hz)).toEqual(rates);
    expect(ticks[0]).toBe(0);
    expect(topNs).toBeGreaterThan(ms * MS);
  });

  test("of frames above the axis that are close, the longest is labelled", () => {
    const marks = marksOf(pointsTaking([90, 99, ...steady(8), 70]), 20 * MS, 10);
    expect(marks.map(({ point, isLabelled }) => [point.first, isLabelled])).toEqual([
      [0, false],
      [1, true],
      [52, true],
    ]);
  });

  test("a pointer past either end is on the frame there", () => {
    const frames = [-1, 0, 0.49, 0.5, 1, 2].map((share) => frameAt(share, { first: 10, last: 13 }));
    expect(frames).toEqual([10, 10, 11, 12, 13, 13]);
  });

  test("a close-up stays within the frames", () => {
    const near = (frame: number, last: number) =>
      around({ first: frame, last: frame }, 5, { first: 0, last });
    expect([near(50, 99), near(0, 99), near(99, 99), near(1, 2)]).toEqual([
      { first: 48, last: 52 },
      { first: 0, last: 4 },
      { first: 95, last: 99 },
      { first: 0, last: 2 },
    ]);
  });

  test("ticks are round frames", () => {
    expect(frameTicks({ first: 7, last: 7 })).toEqual([7]);
    expect(frameTicks({ first: 95, last: 230 })).toEqual([100, 120, 140, 160, 180, 200, 220]);
  });
});

describe("the words", () => {
  test("rates and means keep three digits", () => {
    expect([59.94, 99.96, 1234.5, 0.5].map(formatRate)).toEqual([
      "59.9 fps",
      "100 fps",
      "1,235 fps",
      "0.500 fps",
    ]);
    expect([0.004, 1, 1024, 2_073_600].map(formatMean)).toEqual(["0.004", "1", "1,024", "2.07M"]);
  });

  test("the verdict does not repeat its heading, and without a limit leads with the rate", () => {
    const verdict = (fields: MessageInitShape<typeof FrameStatisticsSchema>) =>
      verdictOf(create(FrameStatisticsSchema, fields));
    expect(verdict({ limit: FrameLimit.GPU, verdict: "GPU-bound. It never rests." })).toEqual({
      heading: "GPU-bound",
      reason: "It never rests.",
    });
    expect(verdict({ averageFps: 200 }).heading).toBe("200 fps on average");
  });

  test("a series is named by what is known of it", () => {
    const named = (fields: MessageInitShape<typeof FrameSeriesSchema>) =>
      describeSeries(create(FrameSeriesSchema, fields));
    expect(named({ rank: 0, process: "game", pid: 7, title: "Swap chain 1", frameCount: 1n })).toBe(
      "rank 0 game (7), Swap chain 1: 1 frame",
    );
    expect(named({ title: "GPU frames", frameCount: 2n })).toBe("GPU frames: 2 frames");
  });

  test("only what was counted has a column or a figure", () => {
    const pass = cost({ totalNs: 8000n, percent: 50, draws: 12n, fragments: 0n });
    expect(countersOf([cost({}), pass]).map(({ key }) => key)).toEqual(["draws"]);
    expect(costFigures(pass, 4)).toEqual([
      ["GPU time", "2.00 µs", "a frame, 50.0% of all"],
      ["Draws", "3", "a frame"],
    ]);
    expect(costFigures(pass, 0)[1]).toEqual(["Draws", "12", "in all"]);
  });

  test("labels nest by their paths, and a slash alone makes no parent", () => {
    const names = [
      "scene",
      "post",
      "scene/sky",
      "scenery",
      "scene/a/b",
      "scene/sky/sun",
      "i/o",
      "",
    ];
    const rows = nestLabels(names.map((name) => cost({ name })));
    expect(rows.map(({ depth, name }) => `${depth} ${name}`)).toEqual([
      "0 scene",
      "1 sky",
      "2 sun",
      "1 a/b",
      "0 post",
      "0 scenery",
      "0 i/o",
      "0 ",
    ]);
  });
});
