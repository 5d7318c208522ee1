import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { MemoryDifferenceSchema } from "../gen/warpline/v1/comparison_pb";
import { describeGrowth, directionOfGrowth, explainGrowth } from "./peaks";

test.each([
  [1024n, 1024n, 0n, ["noise", "unchanged", ""]],
  [1024n, 2048n, 0n, ["slower", "+100.0%", "+1.00 KiB"]],
  [2048n, 1024n, 512n, ["faster", "−50.0%", "−1.00 KiB, beyond the noise of 512 B"]],
  [1024n, 1536n, 512n, ["noise", "+50.0%", "+512 B, within the noise of 512 B"]],
  [0n, 512n, 0n, ["slower", "appeared", "+512 B"]],
  [512n, 0n, 0n, ["faster", "vanished", "−512 B"]],
])("a peak that goes from %s to %s with a noise of %s", (baseBytes, newBytes, noiseBytes, said) => {
  const changeBytes = newBytes - baseBytes;
  const changePercent = baseBytes ? (100 * Number(changeBytes)) / Number(baseBytes) : undefined;
  const peak = create(MemoryDifferenceSchema, {
    baseBytes,
    newBytes,
    changeBytes,
    changePercent,
    noiseBytes,
  });
  expect([directionOfGrowth(peak), describeGrowth(peak), explainGrowth(peak)]).toEqual(said);
});
