// What the Memory tab says of a reply.
import type { Figure } from "../../components/FigureRow";
import { hashText } from "../../format/hash";
import {
  countOf,
  formatBytes,
  formatCount,
  formatDuration,
  formatPercent,
} from "../../format/units";
import { Allocator, type GpuOccupancy } from "../../gen/warpline/v1/allocation_pb";
import type { Summary } from "../../gen/warpline/v1/api_pb";
import {
  MemoryClass,
  type AllocationSite,
  type FailedAllocation,
  type LiveMemory,
  type Memory,
  type MemorySpace,
  type PagingFigures,
} from "../../gen/warpline/v1/memory_pb";
import { MemoryKind } from "../../gen/warpline/v1/report_pb";
import { describeFrame } from "../../model/frames";
import { percentOf } from "../../model/gpuTime";

const MEANINGS: Record<MemoryClass, string> = {
  [MemoryClass.UNSPECIFIED]: "",
  [MemoryClass.DEVICE]: "The driver holds more for the context and code.",
  [MemoryClass.TENSORS]: "Tensors lie inside what PyTorch has reserved of the GPU's memory.",
  [MemoryClass.MANAGED]: "Managed memory moves between the host and the GPU as it is used.",
  [MemoryClass.PINNED]: "Pinned memory is the host's, and cannot be swapped out.",
};

export function headlineOf(space: MemorySpace): { heading: string; reason: string } {
  const { title, peakBytes, peakNs, memoryClass, gpu } = space;
  const meaning = MEANINGS[memoryClass] ?? "";
  if (peakBytes === 0n) return { heading: `${title} held nothing`, reason: meaning };
  const isOnGpu = memoryClass === MemoryClass.DEVICE || memoryClass === MemoryClass.TENSORS;
  const share =
    isOnGpu && gpu?.memoryBytes
      ? `, and is ${formatPercent(percentOf(peakBytes, gpu.memoryBytes))} of the GPU's ${formatBytes(gpu.memoryBytes)}`
      : "";
  return {
    heading: `${title} peaked at ${formatBytes(peakBytes)}`,
    reason: `That came ${formatDuration(peakNs)} into the run${share}. ${meaning}`,
  };
}

const shown = (figures: (Figure | false)[]) => figures.filter((figure) => figure !== false);

export function figuresOf(space: MemorySpace): Figure[] {
  const { peakBytes, peakReservedBytes, endBytes, earlierBytes, failureCount } = space;
  const holder = space.memoryClass === MemoryClass.TENSORS ? "PyTorch's cache" : "pools' reserves";
  return shown([
    ["Peak", formatBytes(peakBytes), countOf(peakBytes, "byte")],
    peakReservedBytes !== undefined && [
      "Peak reserved",
      formatBytes(peakReservedBytes),
      `with ${holder}`,
    ],
    ["At the end", formatBytes(endBytes), "of the recording"],
    earlierBytes > 0n && ["From before", formatBytes(earlierBytes), "the recording began"],
    [
      "Allocations",
      formatCount(space.allocationCount),
      `and ${countOf(space.releaseCount, "release")}`,
    ],
    failureCount > 0n && ["Failed", formatCount(failureCount), "to allocate here"],
  ]);
}

export function summaryFigures(summary: Summary): Figure[] {
  const { peakMemoryBytes, peakTensorBytes, failedAllocationCount, migratedBytes } = summary;
  const where = summary.gpus.length > 1 ? "on the fullest GPU" : "on the GPU";
  return shown([
    peakMemoryBytes > 0n && ["Peak memory", formatBytes(peakMemoryBytes), where],
    peakTensorBytes > 0n && ["Peak tensors", formatBytes(peakTensorBytes), where],
    failedAllocationCount > 0n && [
      "Failed allocations",
      formatCount(failedAllocationCount),
      "in the whole report",
    ],
    migratedBytes > 0n && ["Migrated", formatBytes(migratedBytes), "of unified memory"],
  ]);
}

export function pagingFigures(total: PagingFigures): Figure[] {
  const { betweenGpusBytes, prefetchedBytes, evictedBytes } = total;
  const parts = [
    prefetchedBytes > 0n && `${formatBytes(prefetchedBytes)} prefetched`,
    evictedBytes > 0n && `${formatBytes(evictedBytes)} evicted`,
  ];
  return shown([
    [
      "Migrated",
      formatBytes(migratedBytes(total)),
      [`in ${formatDuration(total.migrationNs)}`, ...parts].filter(Boolean).join(", "),
    ],
    ["To the GPU", formatBytes(total.toGpuBytes), "from the host"],
    ["To the host", formatBytes(total.toHostBytes), "from a GPU"],
    betweenGpusBytes > 0n && ["Between GPUs", formatBytes(betweenGpusBytes), "from one to another"],
    ["Returned", formatBytes(total.returnedBytes), "unasked, to where it had been"],
    ["GPU faults", formatCount(total.gpuFaults), `served in ${formatDuration(total.gpuFaultNs)}`],
    ["CPU faults", formatCount(total.cpuFaults), "on the host"],
  ]);
}

export function migratedBytes(figures: PagingFigures | undefined): bigint {
  return figures ? figures.toGpuBytes + figures.toHostBytes + figures.betweenGpusBytes : 0n;
}

/** Stands for a site in the address, wherever it ranks at another moment. */
export function siteKey(site: AllocationSite | undefined): string {
  const text = [site?.name, ...(site?.stack.map(describeFrame) ?? [])].join("\n");
  return (hashText(text) >>> 0).toString(36);
}

const KIND_NAMES: Partial<Record<MemoryKind, string>> = {
  [MemoryKind.PINNED]: "Pinned",
  [MemoryKind.DEVICE]: "Device",
  [MemoryKind.ARRAY]: "Array",
  [MemoryKind.MANAGED]: "Managed",
  [MemoryKind.DEVICE_STATIC]: "A module's variable",
  [MemoryKind.MANAGED_STATIC]: "A module's managed variable",
};

const ALLOCATOR_NAMES: Partial<Record<Allocator, string>> = {
  [Allocator.POOL]: "From a pool",
  [Allocator.VIRTUAL]: "Virtual",
  [Allocator.FRAMEWORK]: "Tensor",
};

export type Fact = [label: string, value: string];

export function factsOf(site: AllocationSite): Fact[] {
  const facts: Fact[] = [
    ["Range", site.range],
    ["Operator", site.operatorName],
    ["Call", site.call],
    ["Kind", ALLOCATOR_NAMES[site.allocator] ?? KIND_NAMES[site.memoryKind] ?? ""],
    ["Process", site.pid ? String(site.pid) : ""],
  ];
  return facts.filter(([, value]) => value);
}

export interface Part {
  name: string;
  bytes: bigint;
}

/** What makes the first `shownCount` groups add up to all that is alive. */
export function remainderOf(live: LiveMemory, shownCount: number): Part[] {
  const hidden = live.groups.slice(shownCount);
  const count = live.otherGroupCount + BigInt(hidden.length);
  return [
    {
      name: countOf(count, "smaller group"),
      bytes: hidden.reduce((sum, { bytes }) => sum + bytes, live.otherBytes),
    },
    { name: "Unrecorded allocations", bytes: live.unknownBytes },
  ].filter(({ bytes }) => bytes > 0n);
}

/** How a GPU's memory was shared out. The parts add up to all of it. */
export function occupancyParts(occupancy: GpuOccupancy) {
  const { totalBytes, ownBytes = 0n, othersBytes = 0n, freeBytes = 0n } = occupancy;
  const restBytes = totalBytes - ownBytes - othersBytes - freeBytes;
  const rest =
    occupancy.freeBytes === undefined
      ? "Free, or this process's"
      : occupancy.othersBytes === undefined
        ? "In use"
        : "Unattributed";
  return [
    { kind: "own", name: "This process", bytes: ownBytes },
    { kind: "others", name: "Other processes", bytes: othersBytes },
    { kind: "rest", name: rest, bytes: restBytes },
    { kind: "free", name: "Free", bytes: freeBytes },
  ].filter(({ bytes }) => bytes > 0n);
}

/** First those that the program did not get over: a tensor's, which says more, and the latest. */
export function rankFailures({ failures, spaces }: Memory): FailedAllocation[] {
  const rankOf = ({ recovered, space }: FailedAllocation) =>
    (recovered ? 2 : 0) + (spaces[space]?.memoryClass === MemoryClass.TENSORS ? 0 : 1);
  return failures.toSorted((a, b) => rankOf(a) - rankOf(b) || Number(b.timeNs - a.timeNs));
}

export function describeRequest({ bytes }: FailedAllocation): string {
  return bytes > 0n ? formatBytes(bytes) : "An unknown size";
}
