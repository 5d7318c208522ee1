import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { FrameKind, NamedFrameSchema } from "../../gen/warpline/v1/cpu_pb";
import { FlameSchema, FlameTime } from "../../gen/warpline/v1/flame_pb";
import { classOf } from "../../model/frames";
import { flameHref } from "../../model/links";
import { changeColor } from "./colors";
import { boxAt, layOut, ROW_PX, step } from "./layout";
import { treeRows } from "./rows";
import { search } from "./search";
import { ROOT, Tree } from "./tree";
import { readRequest } from "./view";

type Node = [parent: number, name: string, totalNs: number, baselineNs?: number];

function treeOf(...nodes: Node[]): Tree {
  const names = [...new Set(nodes.map(([, name]) => name))];
  const flame = create(FlameSchema, {
    frames: names.map((name) => ({ name, file: `/src/${name}.py`, line: 7 })),
    nodes: {
      parent: nodes.map(([parent]) => parent),
      frame: nodes.map(([, name]) => names.indexOf(name)),
      totalNs: nodes.map(([, , totalNs]) => totalNs),
      selfNs: nodes.map(() => 0),
      baselineTotalNs: nodes.flatMap(([, , , baselineNs]) => baselineNs ?? []),
    },
  });
  return new Tree(flame, false);
}

const tree = treeOf(
  [0, "", 100, 90],
  [0, "main", 100, 90],
  [1, "load", 60, 58],
  [2, "read", 30, 30],
  [3, "read", 10, 10],
  [1, "step", 30, 5],
  [5, "read", 15, 5],
  [1, "gone", 0, 20],
);

const drawn = (zoom: number) =>
  layOut(tree, zoom, 300).map((row) => row.map(({ node, xPx, widthPx }) => [node, xPx, widthPx]));

test("a frame is as wide as its time, under its caller", () => {
  // prettier-ignore
  expect(drawn(ROOT).slice(2)).toEqual([
    [[2, 0, 180], [5, 180, 90]],
    [[3, 0, 90], [6, 180, 45]],
    [[4, 0, 30]],
  ]);
  const rows = layOut(tree, ROOT, 300);
  expect([89, 91, 181].map((x) => boxAt(rows, x, 3 * ROW_PX)?.node)).toEqual([3, undefined, 6]);
});

test("zooming gives a frame and its callers the whole width", () => {
  expect(drawn(5)).toEqual([[[0, 0, 300]], [[1, 0, 300]], [[5, 0, 300]], [[6, 0, 150]]]);
});

test("a zoom finds the same calls in a filtered tree, or else shows all", () => {
  const filtered = treeOf([0, "", 9], [0, "main", 9], [1, "step", 9], [2, "read", 4]);
  expect([6, 3].map((node) => filtered.find(tree.keyOf(node)))).toEqual([3, ROOT]);
  expect(["", "?", tree.keyOf(7)].map((key) => tree.find(key))).toEqual([ROOT, ROOT, ROOT]);
});

test("the arrow keys stay among the frames that are drawn", () => {
  const keys = ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "x"];
  const from = (node: number, zoom: number) =>
    keys.map((key) => step(tree, layOut(tree, zoom, 300), node, key));
  expect(from(3, ROOT)).toEqual([2, 4, 3, 6, undefined]);
  expect(from(1, 5)).toEqual([0, 5, 1, 1, undefined]);
  expect(from(6, 5)).toEqual([5, 6, 6, 6, undefined]);
});

test("a search counts recursion once, and takes its text literally", () => {
  expect(search(tree, "READ")).toMatchObject({ outermost: [3, 6], totalNs: 45 });
  expect(search(tree, "step.py:7")?.totalNs).toBe(30);
  expect(search(tree, ".*")?.outermost).toEqual([]);
  expect(search(tree, " ")).toBeUndefined();
});

test("a table opens the hot calls, or the way to the matches, in the chosen order", () => {
  const nodes = (options: Partial<Parameters<typeof treeRows>[1]>) =>
    treeRows(tree, { order: "total", isBottomUp: false, opened: new Map(), ...options }).map(
      ({ node }) => node,
    );
  expect(nodes({})).toEqual([1, 2, 3, 4, 5, 6, 7]);
  expect(nodes({ isBottomUp: true })).toEqual([1]);
  expect(nodes({ order: "change", opened: new Map([[2, false]]) })).toEqual([1, 5, 6, 7, 2]);
  expect(nodes({ matches: search(tree, "read") })).toEqual([1, 2, 3, 5, 6]);
});

test("the boxes of a wide tree are bounded by the screen, and a deep one can be listed", () => {
  const many = (node: (place: number) => Node) => Array.from({ length: 20_000 }, (_, i) => node(i));
  const wide = treeOf([0, "", 20_000], ...many(() => [0, "f", 1]));
  expect(layOut(wide, ROOT, 1000).flat()).toHaveLength(1);
  const deep = treeOf([0, "", 1], ...many((place) => [place, "f", 1]));
  expect(treeRows(deep, { order: "total", isBottomUp: false, opened: new Map() })).toHaveLength(
    20_000,
  );
});

test("colours tell Python, the program and libraries apart, and a new call looks like a doubled one", () => {
  const frames = [
    { kind: FrameKind.PYTHON },
    { module: "/opt/x.so.d/app" },
    { module: "/lib/libc.so.6" },
    { name: "poll" },
    { kind: FrameKind.MISSING },
  ].map((frame) => classOf(create(NamedFrameSchema, frame)));
  expect(frames).toEqual(["python", "program", "library", "library", "other"]);
  expect(changeColor(5, 0, "light")).toBe(changeColor(2, 1, "light"));
});

test("a timeline selection becomes a request for its time and threads", () => {
  const href = flameHref("r", { startNs: -5, endNs: 1_500_000_001 }, [{ pid: 7, thread: 9 }]);
  expect(readRequest("r", true, new URLSearchParams(href.split("?")[1])).request).toMatchObject({
    filter: { startNs: 0n, endNs: 1_500_000_001n, pids: [7] },
    threads: [9],
    time: FlameTime.BOTH,
  });
  for (const bad of ["threads=x", "threads=4294967296", "from=soon"]) {
    expect(readRequest("r", true, new URLSearchParams(bad)).problem?.key).toBe(bad.split("=")[0]);
  }
});
