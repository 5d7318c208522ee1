import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { RunSpecSchema } from "../../gen/warpline/v1/run_pb";
import { commandLineOf, draftOf, parseTime, specOf, type Draft } from "./draft";

const SPEC = create(RunSpecSchema, {
  command: ["python3", "my train.py"],
  directory: "/src",
  environment: { A: "two\nlines" },
  trace: ["cuda"],
  allApiCalls: true,
  delayNs: 1_500_000_000n,
  durationNs: 120_000_000_000n,
  endAfterDuration: true,
  name: "n",
  tags: { k: "v" },
});

test("a run comes back from the form unchanged", () => {
  expect(specOf(draftOf(SPEC))).toEqual({ spec: SPEC, problems: {} });
});

test("its command line has every option", () => {
  expect(commandLineOf("gpu1", SPEC)).toBe(
    "warpline profile --host gpu1 --cwd /src -e 'A=two\nlines' --trace cuda --cuda-api all " +
      "--delay 1500ms --duration 2m --kill sigterm --name n --tag k=v -- python3 'my train.py'",
  );
});

test("times are read as the command line reads them", () => {
  expect(["", "2", ".5 s", "3us"].map(parseTime)).toEqual([
    0n,
    2_000_000_000n,
    500_000_000n,
    3000n,
  ]);
  for (const bad of ["-1", "1e3", "2 weeks", "s", "9000h"]) expect(parseTime(bad)).toBeUndefined();
});

test.each<Partial<Draft>>([
  { command: "" },
  { command: "CUDA_VISIBLE_DEVICES=1 ./app" },
  { variables: [{ name: "", value: "1" }] },
  { trace: [] },
  { duration: "soon" },
  { name: "latest" },
  { tags: ["=v"] },
])("%j is a problem of its own field", (change) => {
  const { problems } = specOf({ ...draftOf(SPEC), ...change });
  const fields = Object.entries(problems).flatMap(([field, problem]) => (problem ? [field] : []));
  expect(fields).toEqual(Object.keys(change));
});
