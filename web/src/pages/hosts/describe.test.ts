import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { HostSchema } from "../../gen/warpline/v1/api_pb";
import { describeHost, driversOf, gpuModelsOf, problemsOf, splitCode } from "./describe";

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

test("other vendors' GPUs and the drivers are listed, and so are their problems", () => {
  const mi210 = { name: "MI210", memoryBytes: 64n << 30n, kernelDriver: "amdgpu" };
  const otherGpus = [mi210, { ...mi210, pciAddress: "0000:04:00.0", problem: "Closed." }];
  const drivers = [
    { api: "Vulkan", name: "radv", version: "Mesa 24", devices: ["MI210", "MI210"] },
    { api: "Vulkan", name: "intel_icd.json" },
    { api: "OpenCL", name: "amd.icd", problem: "Broken." },
  ];
  const host = create(HostSchema, { info: { gpus: [{ name: "T4" }], otherGpus, drivers } });
  expect(gpuModelsOf(host)).toEqual([
    { title: "T4", detail: "" },
    { title: "2 × MI210", detail: "64.0 GiB · amdgpu" },
  ]);
  expect(driversOf(host.info!, "Vulkan")).toEqual([
    { title: "radv", detail: "Mesa 24 · 2 × MI210" },
  ]);
  expect(driversOf(host.info!, "OpenCL")).toEqual([]);
  expect(problemsOf(host.info!)).toEqual([
    { title: "MI210", detail: "0000:04:00.0", problem: "Closed." },
    { title: "amd.icd", detail: "OpenCL", problem: "Broken." },
  ]);
});

test("code is what stands between a pair of backticks", () => {
  expect(splitCode("Run `a b`, not ` this")).toEqual(["Run ", "a b", ", not ` this"]);
});
