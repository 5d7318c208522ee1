import { formatBytes } from "../../format/units";
import type { Host } from "../../gen/warpline/v1/api_pb";

export function stateOf(host: Host): "Online" | "Offline" | "Not joined" {
  if (host.online) return "Online";
  return host.lastSeenUnixNs === 0n ? "Not joined" : "Offline";
}

/** Its GPUs, with those of one model together. */
export function gpuModelsOf(host: Host): { title: string; detail: string }[] {
  const models = new Map<string, { name: string; detail: string; count: number }>();
  for (const gpu of host.info?.gpus ?? []) {
    const name = gpu.name || "Unknown GPU";
    const detail = [
      gpu.memoryBytes && formatBytes(gpu.memoryBytes),
      gpu.computeMajor && `compute ${gpu.computeMajor}.${gpu.computeMinor}`,
      gpu.pcieGeneration && `PCIe ${gpu.pcieGeneration} ×${gpu.pcieLanes}`,
    ]
      .filter(Boolean)
      .join(" · ");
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
