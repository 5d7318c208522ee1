// What the address asks the Frames tab for.
import type { FrameRange } from "../../api/frames";
import { formatCount } from "../../format/units";
import { parseIndex } from "../../model/kernels";

export interface Choice {
  series: number;
  /** What the chart shows; all frames if it is absent. */
  range?: FrameRange;
  /** One of those, which the tables of GPU time are then about. */
  frame?: number;
}

export const NO_CHOICE = { series: "", frames: "", frame: "" };

/** A part that makes no sense is ignored. */
export function readChoice(params: URLSearchParams): Choice {
  const [first, last, ...rest] = (params.get("frames") ?? "").split("-").map(parseIndex);
  const isRange = first !== undefined && last !== undefined && first <= last && rest.length === 0;
  const frame = parseIndex(params.get("frame"));
  const isOutside = isRange && frame !== undefined && (frame < first || frame > last);
  return {
    series: parseIndex(params.get("series")) ?? 0,
    range: isRange ? { first, last } : undefined,
    frame: isOutside ? undefined : frame,
  };
}

export function writeChoice({ series, range, frame }: Choice): typeof NO_CHOICE {
  return {
    series: series > 0 ? String(series) : "",
    frames: range ? `${range.first}-${range.last}` : "",
    frame: frame === undefined ? "" : String(frame),
  };
}

/** The choice with its "?", or empty, for a link that must not lose it. */
export function queryOf(choice: Choice): string {
  const entries = Object.entries(writeChoice(choice)).filter(([, value]) => value);
  return entries.length > 0 ? `?${new URLSearchParams(entries).toString()}` : "";
}

/** The frames whose GPU time is wanted; undefined for all. */
export function chosenFrames({ range, frame }: Choice): FrameRange | undefined {
  return frame === undefined ? range : { first: frame, last: frame };
}

/** "frame 7", "frames 7 to 1,200" or "all frames". */
export function describeRange(range: FrameRange | undefined): string {
  if (!range) return "all frames";
  const [first, last] = [range.first, range.last].map(formatCount);
  return first === last ? `frame ${first}` : `frames ${first} to ${last}`;
}

/** What a reply with this many frames is about. */
export function describeScope(frameCount: number, range: FrameRange | undefined): string {
  if (frameCount === 0) return "the whole report";
  return frameCount === 1 && !range ? "the frame" : describeRange(range);
}

/** A key is any 64 bits but 0, so a number would round it. */
export function parsePipelineKey(text: string | undefined): bigint | undefined {
  const key = /^[1-9]\d{0,19}$/.test(text ?? "") ? BigInt(text!) : undefined;
  return key !== undefined && key < 2n ** 64n ? key : undefined;
}
