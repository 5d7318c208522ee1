import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { ReportSchema } from "../gen/warpline/v1/api_pb";
import { Subject } from "../gen/warpline/v1/comparison_pb";
import { comparedName, searchText, seriesTags, tagMapOf } from "./subjects";

test("a tag's value may be empty or hold an equals sign", () => {
  expect(tagMapOf(["nightly", "flags=a=b"])).toEqual({ nightly: "", flags: "a=b" });
});

test("a series is marked by the tags that runs of other times share", () => {
  const report = (id: string, commit: string, repeat: string) =>
    create(ReportSchema, { id, tags: { branch: "main", commit, repeat } });
  const reports = [report("a", "2", "x"), report("b", "2", "x"), report("c", "1", "y")];
  expect(seriesTags(reports[0]!, reports)).toEqual(["branch=main"]);
});

test.each([
  ["[CUDA memcpy Host-to-Device]", "host to device"],
  ["[CUDA memset]", "memset"],
  ["[CUDA memcpy Unknown]", "other copy"],
  ["[OpenCL memcpy Device-to-Host]", "device to host"],
  ["[OpenCL migrate to host]", "[OpenCL migrate to host]"],
  ["[Vulkan copy buffer]", "[Vulkan copy buffer]"],
])("%s is compared as %s, and is found again from that", (event, compared) => {
  expect(comparedName(Subject.COPY, event)).toBe(compared);
  expect(event.toLowerCase()).toContain(searchText(Subject.COPY, compared).toLowerCase());
});

test("a numbered range is searched for without its number", () => {
  expect(searchText(Subject.RANGE, "step #")).toBe("step ");
  expect(searchText(Subject.RANGE, "## backward ##")).toBe("## backward ##");
});
