import type { Breakdown } from "../gen/warpline/v1/api_pb";

export const PARTS = [
  { kind: "kernel", label: "Kernels" },
  { kind: "copy", label: "Copies" },
  { kind: "idle", label: "Idle" },
] as const;

export type PartKind = (typeof PARTS)[number]["kind"];

export interface Part {
  kind: PartKind;
  label: string;
  ns: bigint;
  percent: number;
}

/** In a report that `hasPasses`, they stand in the place of kernels. */
export function partsOf(breakdown: Breakdown, hasPasses = false): Part[] {
  const totalNs = Number(breakdown.kernelNs + breakdown.copyNs + breakdown.idleNs);
  return PARTS.map((part) => {
    const ns = breakdown[`${part.kind}Ns`];
    const label = hasPasses && part.kind === "kernel" ? "Passes" : part.label;
    return { ...part, label, ns, percent: totalNs > 0 ? (Number(ns) / totalNs) * 100 : 0 };
  });
}
