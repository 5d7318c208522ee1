import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { KernelLaunchSchema } from "../gen/warpline/v1/report_pb";
import { bareName, describeShape, kernelPattern, parseIndex, searchPattern } from "./kernels";

test.each([
  ["triton_poi_fused_0", "triton_poi_fused_0"],
  ["copy(float const*, void (*)(int))", "copy"],
  ["void ns::scale<float, (bool)1>(float*)", "ns::scale<float, (bool)1>"],
  ["(anonymous namespace)::fill(int)", "(anonymous namespace)::fill"],
  ["std::enable_if<!(T), void>::type gemv<int, 2>(P)", "gemv<int, 2>"],
  ["broken)", "broken)"],
])("the pattern for %s matches %s and nothing longer", (name, bare) => {
  expect(bareName(name)).toBe(bare);
  const pattern = new RegExp(kernelPattern(name));
  expect([bare, `x${bare}`, `${bare}_v2`].filter((one) => pattern.test(one))).toEqual([bare]);
});

test("a very long name is matched by its beginning", () => {
  const name = `gemm<${"a.b, ".repeat(2000)}>`;
  expect(kernelPattern(name).length).toBeLessThan(1000);
  expect(name).toMatch(new RegExp(kernelPattern(name)));
});

test("what is typed into the search is text", () => {
  expect(searchPattern(" a.b[(* ")).toBe(String.raw`(?i)a\.b\[\(\*`);
  expect(searchPattern(" ")).toBe("");
});

test("a shape leaves out the sides of 1 at its end", () => {
  const launch = { gridX: 1, gridY: 1024, gridZ: 1, blockX: 256, blockY: 1, blockZ: 1 };
  expect(describeShape(create(KernelLaunchSchema, launch))).toBe("1×1,024 blocks of 256");
  expect(describeShape(create(KernelLaunchSchema))).toBe("");
});

test("only digits are a position", () => {
  expect(parseIndex("0")).toBe(0);
  for (const bad of [null, "", "-1", "1.5", "1e3", "9".repeat(12)]) {
    expect(parseIndex(bad)).toBeUndefined();
  }
});
