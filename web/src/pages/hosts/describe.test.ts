import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { HostSchema } from "../../gen/warpline/v1/api_pb";
import { describeHost, gpuModelsOf, splitCode } from "./describe";

test("equal GPUs are counted together", () => {
  const h100 = { name: "H100", memoryBytes: 80n << 30n, computeMajor: 9 };
  const gpus = [h100, { name: "T4" }, h100];
  const host = create(HostSchema, { name: "gpu1", lastSeenUnixNs: 1n, info: { gpus } });
  expect(gpuModelsOf(host)).toEqual([
    { title: "2 × H100", detail: "80.0 GiB · compute 9.0" },
    { title: "T4", detail: "" },
  ]);
  expect(describeHost(host)).toBe("gpu1 (2 × H100, T4, offline)");
  expect(describeHost(create(HostSchema, { name: "new" }))).toBe("new (not joined)");
});

test("code is what stands between a pair of backticks", () => {
  expect(splitCode("Run `a b`, not ` this")).toEqual(["Run ", "a b", ", not ` this"]);
});
