import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { SummarySchema } from "../gen/warpline/v1/api_pb";
import { headlineOf } from "./headline";

const MS = 1_000_000n;

function headline(summary: MessageInitShape<typeof SummarySchema>) {
  return headlineOf(create(SummarySchema, summary));
}

function split(kernel: bigint, copy: bigint, idle: bigint) {
  const endNs = (200n + kernel + copy + idle) * MS;
  return { startNs: 200n * MS, endNs, kernelNs: kernel * MS, copyNs: copy * MS, idleNs: idle * MS };
}

test.each([
  [split(90n, 4n, 6n), "The GPU ran kernels for 90.0% of the time."],
  [split(1n, 96n, 3n), "The GPU did nothing but move memory for 96.0% of the time."],
  [split(5n, 0n, 95n), "The GPU sat idle for 95.0% of the time."],
  [split(0n, 0n, 0n), "The GPU's work was too short to measure."],
])("leads with the largest part, case %#", (breakdown, sentence) => {
  expect(headline({ headline: breakdown }).sentence).toBe(sentence);
});

test("does not claim that several GPUs were all busy", () => {
  expect(headline({ headline: split(90n, 4n, 6n), gpus: [{}, {}] }).sentence).toBe(
    "At least one GPU ran kernels for 90.0% of the time.",
  );
});

test("says which window it covers", () => {
  expect(headline({ headline: split(90n, 4n, 6n), headlineIsSteadyState: true }).detail).toBe(
    "Steady state: the 100 ms from 200 ms to 300 ms into the run.",
  );
  expect(headline({ headline: split(90n, 4n, 6n) }).detail).toMatch(/^First to last GPU work/);
});

test("says what a report without GPU work holds", () => {
  expect(headline({ rangeCount: 1200n })).toEqual({
    sentence: "No GPU work was recorded.",
    detail: "The report holds 1,200 ranges, but no kernels or copies.",
  });
});

test("says that the bar leaves out copies that kernels hide", () => {
  const { detail } = headline({ headline: split(99n, 1n, 0n), copyCount: 120n });
  expect(detail).toMatch(/count only while no kernel ran\.$/);
});

test("speaks of passes where a graphics API did the work", () => {
  const summary = { headline: split(90n, 4n, 6n), commandBufferCount: 3n, copyCount: 1n };
  expect(headline(summary).sentence).toBe("The GPU ran passes for 90.0% of the time.");
  expect(headline(summary).detail).toMatch(/while no pass ran\.$/);
});
