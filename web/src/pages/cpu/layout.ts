// Where the flame graph's frames lie: callers above, and as wide as their time.
import { ROOT, type Tree } from "./tree";

export const ROW_PX = 20;
/** Narrower frames are left out with their callees, so a row's cost follows the screen's width. */
const MIN_WIDTH_PX = 0.5;

export interface Box {
  node: number;
  xPx: number;
  widthPx: number;
}

/** For each depth, from left to right. `zoom` and its callers take the whole width. */
export function layOut(tree: Tree, zoom: number, widthPx: number): Box[][] {
  const { parent, totalNs } = tree.nodes;
  const rows: Box[][] = [];
  for (let node = zoom; ; node = parent[node]!) {
    rows[tree.depth[node]!] = [{ node, xPx: 0, widthPx }];
    if (node === ROOT) break;
  }
  const pxPerNs = widthPx / totalNs[zoom]!;
  for (let node = zoom + 1; node < tree.end[zoom]!; node++) {
    const ownPx = totalNs[node]! * pxPerNs;
    if (ownPx >= MIN_WIDTH_PX) {
      const xPx = (tree.startNs[node]! - tree.startNs[zoom]!) * pxPerNs;
      (rows[tree.depth[node]!] ??= []).push({ node, xPx, widthPx: ownPx });
    } else {
      node = tree.end[node]! - 1;
    }
  }
  return rows;
}

export function boxAt(rows: Box[][], xPx: number, yPx: number): Box | undefined {
  const box = rows[Math.floor(yPx / ROW_PX)]?.findLast((box) => box.xPx <= xPx);
  return box && xPx < box.xPx + Math.max(box.widthPx, 1) ? box : undefined;
}

export function boxOf(tree: Tree, rows: Box[][], node: number): Box | undefined {
  return rows[tree.depth[node]!]?.find((box) => box.node === node);
}

/** Where an arrow key leads from `node`, which stays at an edge. Undefined for other keys. */
export function step(tree: Tree, rows: Box[][], node: number, key: string): number | undefined {
  const depth = tree.depth[node]!;
  const row = rows[depth] ?? [];
  const { parent } = tree.nodes;
  switch (key) {
    case "ArrowUp":
      return parent[node];
    case "ArrowDown":
      return rows[depth + 1]?.find((box) => parent[box.node] === node)?.node ?? node;
    case "ArrowLeft":
      return row.findLast((box) => box.node < node)?.node ?? node;
    case "ArrowRight":
      return row.find((box) => box.node > node)?.node ?? node;
    default:
      return undefined;
  }
}
