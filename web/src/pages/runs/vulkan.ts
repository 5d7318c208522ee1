// The part of the run form that tunes the Vulkan layer.
import type { RunSpec } from "../../gen/warpline/v1/run_pb";

export interface VulkanDraft {
  timeDraws: boolean;
  /** Empty for the first of the others that a process has. */
  frameEnd: "" | "present" | "label" | "submit";
  frameLabel: string;
}

export const LAYER_PARTS = ["vulkan", "opencl"];
const LABEL_PREFIX = "label:";
const MAX_LABEL_BYTES = 127;

export function vulkanDraftOf({ timeDraws, frame }: RunSpec): VulkanDraft {
  if (frame.startsWith(LABEL_PREFIX)) {
    return { timeDraws, frameEnd: "label", frameLabel: frame.slice(LABEL_PREFIX.length) };
  }
  const frameEnd = frame === "present" || frame === "submit" ? frame : "";
  return { timeDraws, frameEnd, frameLabel: "" };
}

/** Fields of a RunSpec, which have no effect unless Vulkan is traced. */
export function vulkanSpecOf(draft: VulkanDraft & { trace: string[] }) {
  if (!draft.trace.includes("vulkan")) return { fields: {} };
  const { timeDraws, frameEnd, frameLabel } = draft;
  if (frameEnd !== "label") return { fields: { timeDraws, frame: frameEnd } };
  const bytes = new TextEncoder().encode(frameLabel).length;
  const fits = bytes > 0 && bytes <= MAX_LABEL_BYTES;
  return {
    fields: { timeDraws, frame: LABEL_PREFIX + frameLabel },
    problem: fits ? undefined : `Give a debug label’s name, of up to ${MAX_LABEL_BYTES} bytes.`,
  };
}

export function vulkanFlagsOf(spec: RunSpec): string[] {
  return [
    ...(spec.timeDraws ? ["--time-draws"] : []),
    ...(spec.frame ? ["--frame", spec.frame] : []),
  ];
}
