import { formatBytes } from "../../format/units";
import type { Host } from "../../gen/warpline/v1/api_pb";
import type { HostInfo } from "../../gen/warpline/v1/run_pb";

export function stateOf(host: Host): "Online" | "Offline" | "Not joined" {
  if (host.online) return "Online";
  return host.lastSeenUnixNs === 0n ? "Not joined" : "Offline";
}

export interface Listed {
  title: string;
  detail: string;
}

function listed(title: string, ...facts: (string | number | bigint)[]): Listed {
  return { title, detail: facts.filter(Boolean).join(" · ") };
}

/** Its GPUs of every vendor, with those of one model together. */
export function gpuModelsOf({ info }: Host): Listed[] {
  const nvidia = (info?.gpus ?? []).map((gpu) =>
    listed(
      gpu.name,
      gpu.memoryBytes && formatBytes(gpu.memoryBytes),
      gpu.computeMajor && `compute ${gpu.computeMajor}.${gpu.computeMinor}`,
      gpu.pcieGeneration && `PCIe ${gpu.pcieGeneration} ×${gpu.pcieLanes}`,
    ),
  );
  const others = (info?.otherGpus ?? []).map((gpu) =>
    listed(gpu.name, gpu.memoryBytes && formatBytes(gpu.memoryBytes), gpu.kernelDriver),
  );
  return counted([...nvidia, ...others]);
}

/** The drivers of "Vulkan" or "OpenCL" that offer a device. Mesa installs one for every vendor. */
export function driversOf({ drivers }: HostInfo, api: string): Listed[] {
  return drivers
    .filter((driver) => driver.api === api && driver.devices.length > 0)
    .map(({ name, version, devices }) =>
      listed(
        name,
        version,
        ...counted(devices.map((one) => listed(one))).map(({ title }) => title),
      ),
    );
}

/** What keeps a GPU or a driver from being used or traced, each with its fix. */
export function problemsOf({ otherGpus, drivers }: HostInfo): (Listed & { problem: string })[] {
  return [
    ...otherGpus.map(({ name, pciAddress, problem }) => ({ ...listed(name, pciAddress), problem })),
    ...drivers.map(({ name, api, problem }) => ({ ...listed(name, api), problem })),
  ].filter(({ problem }) => problem);
}

function counted(gpus: Listed[]): Listed[] {
  const models = new Map<string, { name: string; detail: string; count: number }>();
  for (const { title, detail } of gpus) {
    const name = title || "Unknown GPU";
    const key = `${name}\n${detail}`;
    models.set(key, { name, detail, count: (models.get(key)?.count ?? 0) + 1 });
  }
  return [...models.values()].map(({ name, detail, count }) => ({
    title: count > 1 ? `${count} × ${name}` : name,
    detail,
  }));
}

/** "gpu1 (8 × H100, offline)". */
export function describeHost(host: Host): string {
  const notes = gpuModelsOf(host).map(({ title }) => title);
  if (!host.online) notes.push(stateOf(host).toLowerCase());
  return notes.length > 0 ? `${host.name} (${notes.join(", ")})` : host.name;
}

/** Text and `code` by turns, so that the odd parts are code. */
export function splitCode(text: string): string[] {
  return text.split(/`([^`]+)`/);
}

/** As KEY=VALUE, in order. */
export function labelsOf({ labels }: Host): string[] {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .sort();
}
