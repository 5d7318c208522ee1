import { formatCount } from "../format/units";
import { Bound } from "../gen/warpline/v1/kernels_pb";
import type { KernelLaunch } from "../gen/warpline/v1/report_pb";

const MAX_PATTERN_TEXT = 400;

export const BOUND_NAMES: Partial<Record<Bound, string>> = {
  [Bound.MEMORY]: "Memory",
  [Bound.COMPUTE]: "Compute",
  [Bound.LATENCY]: "Latency",
};

const RESOURCES = new Map([
  ["warps", "warp slots"],
  ["blocks", "block slots"],
]);

export function nameOfResource(resource: string): string {
  return RESOURCES.get(resource) ?? resource.replaceAll("_", " ");
}

/** "registers and shared memory" */
export function nameOfResources(resources: string[]): string {
  return new Intl.ListFormat("en-GB").format(resources.map(nameOfResource));
}

function formatSize(...sides: number[]): string {
  const used = sides.findLastIndex((side) => side > 1) + 1;
  return sides.slice(0, Math.max(1, used)).map(formatCount).join("×");
}

/** "64×64 blocks of 256". Empty if the report does not know the shape. */
export function describeShape(launch: KernelLaunch | undefined): string {
  if (!launch?.gridX || !launch.blockX) return "";
  const grid = formatSize(launch.gridX, launch.gridY, launch.gridZ);
  const block = formatSize(launch.blockX, launch.blockY, launch.blockZ);
  return `${grid} ${grid === "1" ? "block" : "blocks"} of ${block}`;
}

function withoutLastParentheses(name: string): string {
  if (!name.endsWith(")")) return name;
  for (let at = name.length - 1, depth = 0; at > 0; at--) {
    depth += Number(name[at] === ")") - Number(name[at] === "(");
    if (depth === 0) return name.slice(0, at);
  }
  return name;
}

/** Without its return type and parameters, as a kernel pattern sees it: FunctionName in common/. */
export function bareName(name: string): string {
  const bare = withoutLastParentheses(name).trim();
  if (bare.startsWith("void ")) return bare.slice("void ".length);
  if (bare.length === name.length || !bare.endsWith(">")) return bare;
  for (let at = bare.length - 1, depth = 0; at > 0; at--) {
    depth += Number(">)".includes(bare[at]!)) - Number("<(".includes(bare[at]!));
    if (bare[at] === " " && depth === 0) return bare.slice(at + 1);
  }
  return bare;
}

function literal(text: string): string {
  return text.replace(/[\\^$.|?*+()[\]{}]/g, "\\$&");
}

/** An RE2 expression that finds this text in a kernel's name, whatever its case. */
export function searchPattern(text: string): string {
  const wanted = bareName(text.trim());
  return wanted && `(?i)${literal(wanted)}`;
}

/** An RE2 expression for one kernel, and not those whose names merely hold its name. */
export function kernelPattern(name: string): string {
  const characters = [...bareName(name)];
  const text = characters.slice(0, MAX_PATTERN_TEXT).join("");
  return `^${literal(text)}${characters.length > MAX_PATTERN_TEXT ? "" : "$"}`;
}

/** A position or an id from the address; undefined if it is none. */
export function parseIndex(text: string | null | undefined): number | undefined {
  return /^\d{1,9}$/.test(text ?? "") ? Number(text) : undefined;
}
