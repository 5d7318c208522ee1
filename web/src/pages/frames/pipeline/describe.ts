// A pipeline's parts, arranged for reading.
import { formatCount } from "../../../format/units";
import { PipelineKind, type Setting, type Shader } from "../../../gen/warpline/v1/graphics_pb";

export const KIND_NAMES: Partial<Record<PipelineKind, string>> = {
  [PipelineKind.GRAPHICS]: "Graphics pipeline",
  [PipelineKind.COMPUTE]: "Compute pipeline",
  [PipelineKind.RAY_TRACING]: "Ray tracing pipeline",
};

/** The groups, in the order in which they first come. */
export function groupsOf(settings: readonly Setting[]): [group: string, Setting[]][] {
  const groups = new Map<string, Setting[]>();
  for (const setting of settings) {
    if (!groups.get(setting.group)?.push(setting)) groups.set(setting.group, [setting]);
  }
  return [...groups];
}

/** A driver's figure may be a count, a ratio or, past what a double counts exactly, a hash. */
export function formatStatistic(value: number): string {
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return value.toPrecision(6);
  return Math.abs(value) < 1 ? String(Number(value.toPrecision(3))) : formatCount(value);
}

/** "water.frag.spv" for the module "shaders/water.frag". */
export function fileNameOf({ name, stage, hash }: Shader): string {
  const base = name.split(/[/\\]/).at(-1) || `${stage}-${hash.slice(0, 8)}`;
  return base.endsWith(".spv") ? base : `${base}.spv`;
}

export interface Token {
  text: string;
  kind?: "comment" | "string" | "operation";
}

/** SPIR-V's disassembly in pieces, which join to give it back. */
export function tokensOf(disassembly: string): Token[] {
  const pieces = disassembly.split(/("(?:[^"\\]|\\[^])*"|;.*|(?<![%\w])Op[A-Z]\w*)/);
  return pieces.map((text, index) => {
    if (index % 2 === 0) return { text };
    return { text, kind: text[0] === ";" ? "comment" : text[0] === '"' ? "string" : "operation" };
  });
}
