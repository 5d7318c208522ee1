import { sourceOf } from "../../model/frames";
import type { Tree } from "./tree";

export interface Matches {
  /** For each of the reply's frames. */
  frames: boolean[];
  /** The matching nodes that no other one calls, largest first. */
  outermost: number[];
  /** Their time, in which a match within a match counts once. */
  totalNs: number;
}

/** Finds text in names, files and libraries, in either case. Undefined for no text. */
export function search(tree: Tree, text: string): Matches | undefined {
  const wanted = text.trim().toLowerCase();
  if (!wanted) return undefined;
  const frames = tree.flame.frames.map((frame) =>
    [frame.name, sourceOf(frame), frame.module].some((part) => part.toLowerCase().includes(wanted)),
  );
  const { frame, totalNs } = tree.nodes;
  const outermost = [];
  for (let node = 1; node < tree.size; node++) {
    if (!frames[frame[node]!]) continue;
    outermost.push(node);
    node = tree.end[node]! - 1;
  }
  return {
    frames,
    outermost: outermost.sort((a, b) => totalNs[b]! - totalNs[a]!),
    totalNs: outermost.reduce((sum, node) => sum + totalNs[node]!, 0),
  };
}
