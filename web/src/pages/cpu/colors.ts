// Colours are 0xRRGGBB. As on the timeline, the hues stay apart for colour-blind readers.
import type { NamedFrame } from "../../gen/warpline/v1/cpu_pb";
import { classOf, type FrameClass } from "../../model/frames";
import { mix, pick } from "../../timeline/colors";

export type Scheme = "light" | "dark";

export const CLASS_COLORS: Record<Scheme, Record<FrameClass, number[]>> = {
  light: {
    python: [0x86bdea, 0x9acbf0, 0x76b0e4],
    program: [0xf3b562, 0xf6c47e, 0xefa950],
    library: [0xa9d3bd, 0xbaddca, 0x9ac9b1],
    other: [0xd5d9df],
  },
  dark: {
    python: [0x2f6cab, 0x3877b5, 0x29619c],
    program: [0xa1621b, 0xaa6b24, 0x935815],
    library: [0x376b58, 0x407562, 0x30604e],
    other: [0x454c58],
  },
};

export const MATCH_COLORS = { light: 0xe08ad6, dark: 0xa23f98 };

const CHANGE = {
  light: { same: 0xe2e5ea, more: 0xe8743b, less: 0x4f9fdc },
  dark: { same: 0x3a404b, more: 0xc2541c, less: 0x2173b8 },
};

export function frameColor(frame: NamedFrame, scheme: Scheme): number {
  return pick(CLASS_COLORS[scheme][classOf(frame)], frame.name);
}

/** At its strongest for twice the baseline's time, or half of it. */
export function changeColor(ns: number, baselineNs: number, scheme: Scheme): number {
  const { same, more, less } = CHANGE[scheme];
  if (ns === baselineNs) return same;
  return mix(
    same,
    ns > baselineNs ? more : less,
    Math.min(1, Math.abs(Math.log2(ns / baselineNs))),
  );
}

export function faded(rgb: number, scheme: Scheme): number {
  return mix(rgb, scheme === "dark" ? 0x21262e : 0xf6f7f9, 0.65);
}
