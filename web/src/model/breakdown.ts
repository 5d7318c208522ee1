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

export function partsOf(breakdown: Breakdown): Part[] {
  const totalNs = Number(breakdown.kernelNs + breakdown.copyNs + breakdown.idleNs);
  return PARTS.map((part) => {
    const ns = breakdown[`${part.kind}Ns`];
    return { ...part, ns, percent: totalNs > 0 ? (Number(ns) / totalNs) * 100 : 0 };
  });
}
