// A slice's colour follows from its kind and name alone, so it is the same in every view and
// report. Hues are Okabe and Ito's and Paul Tol's, which are made for colour-blind readers.
import { IdleCause } from "../gen/warpline/v1/diagnosis_pb";
import { SliceKind } from "../gen/warpline/v1/report_pb";
import type { TimelineLabel } from "../gen/warpline/v1/timeline_pb";

/** Colours are 0xRRGGBB. */
const KERNELS = [0x0072b2, 0x56b4e9, 0x3d8fd1, 0x6fc7d6, 0x7f9cf0, 0x88ccee, 0x2f6fbf];
const HOST_WORK = [0x77aadd, 0x99ddff, 0x44bb99, 0xbbcc33, 0xeedd88, 0xee8866, 0xffaabb, 0xb6a6e8];
const CALLS = [0x9fb3c8, 0xa9c4c0, 0xb4b2cf];
const COLLECTIVE = 0x009e73;
const COPY = 0xe69f00;
const MEMSET = 0xddcc77;
const WAIT = 0x8866cc;
const GREY = 0xc2c8d1;

/** As theme.ts has them, for the report's chart of idle time. */
const IDLE: Record<number, number> = {
  [IdleCause.LAUNCHING]: 0xd55e00,
  [IdleCause.COMPUTING]: 0xcc79a7,
  [IdleCause.BLOCKED]: WAIT,
  [IdleCause.ALLOCATING]: 0xc9bb22,
  [IdleCause.QUEUED]: 0x8a94a3,
};

/** By the FNV-1a hash of the name. */
function pick(colors: number[], name: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return colors[(hash >>> 8) % colors.length]!;
}

export function mix(a: number, b: number, shareOfB: number): number {
  const channel = (shift: number) =>
    Math.round(((a >> shift) & 255) * (1 - shareOfB) + ((b >> shift) & 255) * shareOfB) << shift;
  return channel(16) | channel(8) | channel(0);
}

export function cssColor(rgb: number): string {
  return `#${rgb.toString(16).padStart(6, "0")}`;
}

export function idleColor(cause: number): number {
  return IDLE[cause] ?? GREY;
}

function hostColor({ name, kind, colorArgb }: TimelineLabel): number {
  // Programs choose pure red and green, on which no text reads well.
  if (colorArgb !== 0) return mix(colorArgb & 0xffffff, 0xe0e0e0, 0.5);
  if (kind === SliceKind.API) return pick(CALLS, name);
  // Without its digits, "step 1" looks like "step 2".
  return pick(HOST_WORK, name.replace(/\d+/g, ""));
}

export function colorOf(label: TimelineLabel, isDark: boolean): number {
  switch (label.kind) {
    case SliceKind.UNSPECIFIED:
      return idleColor(label.idleCause);
    case SliceKind.KERNEL:
      return /^nccl/i.test(label.name) ? COLLECTIVE : pick(KERNELS, label.name);
    case SliceKind.COPY:
      return COPY;
    case SliceKind.MEMSET:
      return MEMSET;
    case SliceKind.STREAM_SYNC:
    case SliceKind.EVENT_SYNC:
      return WAIT;
    default:
      if (label.kind === SliceKind.API && label.name.includes("Synchronize")) return WAIT;
      // The host's colours are quieter than the GPU's, which the eye should find first.
      return isDark ? mix(hostColor(label), 0x191d24, 0.5) : mix(hostColor(label), 0xffffff, 0.2);
  }
}

/** Black or white, whichever has more contrast with `rgb` by WCAG's measure. */
export function inkOn(rgb: number): string {
  const linear = (shift: number) => (((rgb >> shift) & 255) / 255) ** 2.2;
  const luminance = 0.2126 * linear(16) + 0.7152 * linear(8) + 0.0722 * linear(0);
  return luminance > 0.19 ? "#0b0e13" : "#ffffff";
}
