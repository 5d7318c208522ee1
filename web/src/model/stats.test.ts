import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { SummarySchema } from "../gen/warpline/v1/api_pb";
import { CellSchema, RowSchema, ColumnSchema, Unit } from "../gen/warpline/v1/statistics_pb";
import { arrangeColumns, chooseTab, formatCell, formatCellOf, namesIn, tabsOf } from "./stats";

test("the name comes first and titles lose their units", () => {
  const columns = [
    { title: "Time (%)", unit: Unit.PERCENT },
    { title: "Total Time (ns)", unit: Unit.NANOSECONDS },
    { title: "Style", unit: Unit.TEXT },
    { title: "Range", key: "name", unit: Unit.TEXT },
  ].map((column) => create(ColumnSchema, column));
  expect(arrangeColumns(columns).map(({ index, title }) => `${index} ${title}`)).toEqual([
    "3 Range",
    "0 Time",
    "1 Total Time",
    "2 Style",
  ]);
});

test("the least useful columns are left out together, and never the essential ones", () => {
  const columns = [0, 2, 1, 2, 0].map((detail) => create(ColumnSchema, { detail }));
  const kept = (most: number) => arrangeColumns(columns, most).map(({ index }) => index);
  expect(kept(5)).toEqual([0, 1, 2, 3, 4]);
  expect(kept(4)).toEqual([0, 2, 4]);
  expect(kept(1)).toEqual([0, 4]);
});

test("a cell is written in its column's unit, and an absent one is blank", () => {
  const cell = create(CellSchema, { value: { case: "integer", value: 1_048_576n } });
  expect(formatCell(cell, Unit.ID)).toBe("1048576");
  expect(formatCell(cell, Unit.COUNT)).toBe("1,048,576");
  expect(formatCell(cell, Unit.TIMESTAMP)).toBe("0.001049 s");
  expect(formatCell(cell, Unit.BYTES_PER_SECOND)).toBe("1.00 MiB/s");
  expect(formatCell(create(CellSchema), Unit.NANOSECONDS)).toBe("");
});

test.each([
  [3e-6, "0.000003"],
  [1.25, "1.25"],
  [64.82660000000001, "64.8266"],
  [59120, "59,120"],
])("the plain figure %d keeps its digits", (value, text) => {
  const cell = create(CellSchema, { value: { case: "real", value } });
  expect(formatCell(cell, Unit.COUNT)).toBe(text);
});

test("the default tab is the first that has rows", () => {
  const nvtxOnly = create(SummarySchema, { rangeCount: 4n });
  expect(chooseTab(null, nvtxOnly).name).toBe("nvtx_sum");
  expect(chooseTab("no_such_table", nvtxOnly).name).toBe("nvtx_sum");
  expect(chooseTab("cuda_api_sum", nvtxOnly).name).toBe("cuda_api_sum");
  expect(chooseTab(null, create(SummarySchema)).name).toBe("cuda_gpu_kern_sum");
});

test("a graphics report leads with its own tables, and opens on its passes", () => {
  const summary = create(SummarySchema, {
    commandBufferCount: 2n,
    kernelCount: 1n,
    frameCount: 2n,
  });
  expect(tabsOf(null, summary)[0]?.name).toBe("frame_sum");
  expect(chooseTab(null, summary).name).toBe("gpu_pass_sum");
});

test("of the passes, only render passes are suggested", () => {
  const columns = ["kind", "name"].map((key) => create(ColumnSchema, { key }));
  const rows = [
    ["compute", "cull"],
    ["render", "shadows"],
  ].map((texts) =>
    create(RowSchema, {
      cells: texts.map((value) => ({ value: { case: "text" as const, value } })),
    }),
  );
  expect(namesIn("gpu_pass_sum", columns, rows)).toEqual(["shadows"]);
  expect(namesIn("nvtx_sum", columns, rows)).toEqual(["cull", "shadows"]);
});

test("a summary offers only its filled tables, and one that is not known by its title", () => {
  const summary = create(SummarySchema, { totalsOnly: true });
  const tables = [
    { name: "function_sum", title: "Function Summary", isSource: false },
    { name: "roofs", title: "Roofs", isSource: true },
  ];
  const filled = { tables, complete: true };
  expect(tabsOf(null, summary, filled).map(({ label }) => label)).toEqual(["Functions", "Roofs"]);
  expect(chooseTab(null, summary, filled).name).toBe("function_sum");
  expect(chooseTab("roofs", summary, filled).isSource).toBe(true);
});

test.each([
  [0, 12n, "<0.1%"],
  [0, 0n, "0%"],
  [0.1, 12n, "0.1%"],
])("a share of %f beside %s ns reads %s", (share, ns, expected) => {
  const columns = [Unit.PERCENT, Unit.NANOSECONDS].map((unit) => create(ColumnSchema, { unit }));
  const row = create(RowSchema, {
    cells: [{ value: { case: "real", value: share } }, { value: { case: "integer", value: ns } }],
  });
  expect(formatCellOf(row, columns, 0)).toBe(expected);
});
