import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { RunSchema, RunState } from "../../gen/warpline/v1/api_pb";
import { RunPhase } from "../../gen/warpline/v1/run_pb";
import { figuresOf, statusOf, titleOf } from "./status";

const killed = { how: { case: "signal", value: 15 } } as const;
const running = { state: RunState.RUNNING, hostOnline: true };

test.each<[string, MessageInitShape<typeof RunSchema>]>([
  ["Host offline", { state: RunState.QUEUED }],
  ["Queued", { state: RunState.QUEUED, hostOnline: true }],
  ["Recording", { ...running, progress: { phase: RunPhase.RECORDING } }],
  ["Stopping", { ...running, cancelRequested: true, progress: { phase: RunPhase.RECORDING } }],
  ["Killed (SIGTERM)", { state: RunState.DONE, outcome: { exit: killed } }],
  ["Done", { state: RunState.DONE, outcome: { exit: killed, endedAfterDuration: true } }],
])("a run is %s", (label, run) => {
  expect(statusOf(create(RunSchema, run)).label).toBe(label);
});

test("an exit that was not seen is not called normal", () => {
  const run = create(RunSchema, { state: RunState.DONE, outcome: { started: true } });
  expect(statusOf(run).detail).toContain("still running when the recording ended");
});

test("an unnamed run goes by its script", () => {
  const run = create(RunSchema, { spec: { command: ["/bin/python3", "-u", "src/train.py"] } });
  expect(titleOf(run)).toBe("train.py");
});

test("a counter run says which execution it is in, and counts launches", () => {
  const progress = { phase: RunPhase.SAMPLING, execution: 3, executions: 3, measuredLaunches: 1 };
  const run = create(RunSchema, { ...running, progress });
  expect(statusOf(run).label).toBe("Sampling");
  expect(figuresOf(run)).toEqual(["Execution 3 of 3", "1 launch sampled"]);
});
