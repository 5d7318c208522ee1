import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { HostSchema } from "../../gen/warpline/v1/api_pb";
import { RunSpecSchema, type CounterSpecSchema } from "../../gen/warpline/v1/run_pb";
import { jobsOf, presetOf } from "./counters";
import { commandLineOf, draftOf, specOf, type Draft } from "./draft";
import { attach, filesProblem, withAdded } from "./sending";

type Counters = MessageInitShape<typeof CounterSpecSchema>;

const specWith = (counters: Counters) =>
  create(RunSpecSchema, { command: ["./app"], sampleCpu: true, counters });

// Node 18 has no File.
const fileOf = (text: string, name: string) => Object.assign(new Blob([text]), { name }) as File;

test.each<[Counters, string, number]>([
  [{ set: "basic" }, "--set basic", 1],
  [{ set: "basic", source: true }, "--set basic --source=true", 2],
  [{ set: "full", source: false }, "--set full --source=false", 1],
  [{ metrics: ["a.sum", "b.avg"] }, "--metrics a.sum,b.avg", 1],
  [{ set: "full", deep: true, launchCount: 3 }, "--deep -c 3", 3],
  [
    { set: "roofline", kernelPattern: "^a|b", nvtxRange: "my step", launchSkip: 2n ** 60n },
    "--set roofline -k '^a|b' --nvtx-range 'my step' --launch-skip 1152921504606846976",
    1,
  ],
])(
  "counters come back from the form unchanged, and as flags (%#)",
  (counters, flags, executions) => {
    const spec = specWith(counters);
    expect(specOf(draftOf(spec))).toEqual({ spec, problems: {} });
    expect(commandLineOf("", spec)).toBe(`warpline profile ${flags} -- ./app`);
    expect(jobsOf(spec.counters!)).toHaveLength(executions);
  },
);

test("fields that a mode hides have no effect", () => {
  const draft = { ...draftOf(specWith({ metrics: ["a.sum"] })), launchSkip: "many" };
  expect(specOf({ ...draft, mode: "trace" }).spec.counters).toBeUndefined();
  const { spec, problems } = specOf({ ...draft, mode: "deep" });
  expect(problems).toEqual({});
  expect(spec.counters).toMatchObject({ deep: true, set: "full", launchSkip: 0n });
});

test.each<[Partial<Draft>, string]>([
  [{ launchSkip: "-1" }, "launchSkip"],
  [{ launchCount: "0" }, "launchCount"],
  [{ launchCount: "4294967296" }, "launchCount"],
  [{ metrics: ["a b"] }, "metrics"],
  [{ set: "none" }, "metrics"],
  [{ trace: ["nvtx"] }, "trace"],
  [{ trace: ["cuda"], nvtxRange: "step" }, "trace"],
])("%j is a problem of %s", (change, field) => {
  const { problems } = specOf({ ...draftOf(specWith({})), ...change });
  expect(Object.entries(problems).flatMap(([key, text]) => (text ? [key] : []))).toEqual([field]);
});

test("a link to measure a kernel drops the earlier run's filters", () => {
  const earlier = draftOf(specWith({ deep: true, launchCount: 2, nvtxRange: "step" }));
  const { spec } = specOf({ ...earlier, ...presetOf(new URLSearchParams("kernel=^copy$")) });
  expect(spec).toEqual(specWith({ set: "full", kernelPattern: "^copy$" }));
  expect(presetOf(new URLSearchParams("mode=other"))).toEqual({});
});

test("an earlier run's files must be added again, and keep their paths", async () => {
  const host = create(HostSchema, { name: "gpu1", maxSentBytes: 12n });
  const spec = create(RunSpecSchema, { sent: [{ path: "build/app", executable: true }] });
  const { files } = draftOf(spec);
  expect(filesProblem(files, host)).toMatch(/^Add build\/app again/);

  const added = withAdded(files, [await attach(fileOf("\x7fELF...", "app"))]);
  expect(added).toMatchObject([{ path: "build/app", executable: true }]);
  expect(filesProblem(added, host)).toBeUndefined();
  expect(filesProblem(added, { ...host, maxSentBytes: 0n })).toMatch(/^Remove the files/);

  const script = await attach(fileOf("#!/bin/sh\n", "go"));
  expect(script.executable).toBe(true);
  expect((await attach(fileOf("1,2", "data.csv"))).executable).toBe(false);
  expect(filesProblem([...added, script], host)).toBe("The files hold 17 B, and gpu1 takes 12 B.");
  for (const path of ["", "/app", "../app", "a//b"]) {
    expect(filesProblem([{ ...script, path }], host)).toMatch(/is no path/);
  }
});
