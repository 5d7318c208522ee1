import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { SummarySchema } from "../gen/warpline/v1/api_pb";
import { ColumnSchema, Unit } from "../gen/warpline/v1/statistics_pb";
import { arrangeColumns, chooseTab } from "./stats";

test("the name comes first and titles lose their units", () => {
  const columns = [
    { title: "Time (%)", unit: Unit.PERCENT },
    { title: "Total Time (ns)", unit: Unit.NANOSECONDS },
    { title: "Style", unit: Unit.TEXT },
    { title: "Range", unit: Unit.TEXT },
  ].map((column) => create(ColumnSchema, column));
  expect(arrangeColumns(columns).map(({ index, title }) => `${index} ${title}`)).toEqual([
    "3 Range",
    "0 Time",
    "1 Total Time",
    "2 Style",
  ]);
});

test("the default tab is the first that has rows", () => {
  const nvtxOnly = create(SummarySchema, { rangeCount: 4n });
  expect(chooseTab(null, nvtxOnly).name).toBe("nvtx_sum");
  expect(chooseTab("no_such_table", nvtxOnly).name).toBe("nvtx_sum");
  expect(chooseTab("cuda_api_sum", nvtxOnly).name).toBe("cuda_api_sum");
  expect(chooseTab(null, create(SummarySchema)).name).toBe("cuda_gpu_kern_sum");
});
