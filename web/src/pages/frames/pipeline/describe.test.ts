import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { SettingSchema, ShaderSchema } from "../../../gen/warpline/v1/graphics_pb";
import { fileNameOf, formatStatistic, groupsOf, tokensOf } from "./describe";

test("settings keep their order within their groups", () => {
  const settings = ["Depth:a", "Blend:b", "Depth:c"].map((text) => {
    const [group, name] = text.split(":");
    return create(SettingSchema, { group, name });
  });
  expect(groupsOf(settings).map(([group, some]) => [group, ...some.map((s) => s.name)])).toEqual([
    ["Depth", "a", "c"],
    ["Blend", "b"],
  ]);
});

test("a statistic is never rounded to nothing, nor given digits that it lacks", () => {
  expect([0, 0.00125, 4096, 2 ** 63].map(formatStatistic)).toEqual([
    "0",
    "0.00125",
    "4,096",
    "9.22337e+18",
  ]);
});

test.each([
  ["../shaders/water.frag", "water.frag.spv"],
  ["C:\\game\\sky.spv", "sky.spv"],
  ["", "vertex-01234567.spv"],
])("the module “%s” is saved as %s", (name, fileName) => {
  const shader = create(ShaderSchema, { name, stage: "vertex", hash: "0123456789abcdef" });
  expect(fileNameOf(shader)).toBe(fileName);
});

test("a string hides what looks like code, and no text is lost", () => {
  const text = '; SPIR-V "1\n%OpId = OpString "a; \\"OpNop\\"\nb"\nOpSource "cut';
  const tokens = tokensOf(text);
  expect(tokens.map((token) => token.text).join("")).toBe(text);
  expect(tokens.filter(({ kind }) => kind)).toEqual([
    { kind: "comment", text: '; SPIR-V "1' },
    { kind: "operation", text: "OpString" },
    { kind: "string", text: '"a; \\"OpNop\\"\nb"' },
    { kind: "operation", text: "OpSource" },
  ]);
});
