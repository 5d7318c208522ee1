import { Button, useComputedColorScheme } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { ZoomOut } from "lucide-react";
import { useLayoutEffect, useMemo, useRef, useState } from "react";
import type { KeyboardEvent, MouseEvent } from "react";
import { useViewParams } from "../../components/useViewParams";
import classes from "./cpu.module.css";
import { FrameCard } from "./FrameCard";
import { boxAt, boxOf, layOut, ROW_PX, step } from "./layout";
import { Painter } from "./paint";
import type { Matches } from "./search";
import { ROOT, type Tree } from "./tree";

/** Kept in view above and below the frame that is scrolled to. */
const MARGIN_PX = 3 * ROW_PX;

export function FlameGraph({ tree, matches }: { tree: Tree; matches?: Matches }) {
  const [params, change] = useViewParams();
  const { ref: scroller, width, height } = useElementSize<HTMLDivElement>();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [scrollPx, setScrollPx] = useState(0);
  const [pointer, setPointer] = useState<{ xPx: number; yPx: number }>();
  /** The key of the node that the keyboard is on. */
  const [cursorKey, setCursorKey] = useState<string>();
  const scheme = useComputedColorScheme();

  const zoomKey = params.get("zoom") ?? "";
  const zoom = useMemo(() => tree.find(zoomKey), [tree, zoomKey]);
  const rows = useMemo(() => layOut(tree, zoom, width), [tree, zoom, width]);
  const painter = useMemo(() => new Painter(tree, matches, scheme), [tree, matches, scheme]);
  const cursor = cursorKey === undefined ? undefined : boxOf(tree, rows, tree.find(cursorKey));
  const active = pointer ? boxAt(rows, pointer.xPx, pointer.yPx + scrollPx) : cursor;
  const topOf = (node: number) => tree.depth[node]! * ROW_PX;

  useLayoutEffect(
    () => painter.paint(canvas.current!, rows, zoom, scrollPx),
    [painter, rows, zoom, scrollPx, height],
  );
  const cursorTopPx = cursor && topOf(cursor.node);
  const zoomTopPx = topOf(zoom);
  useLayoutEffect(() => reveal(scroller.current, zoomTopPx, 0.6), [scroller, zoomTopPx]);
  useLayoutEffect(() => reveal(scroller.current, cursorTopPx, 0), [scroller, cursorTopPx]);

  const zoomTo = (node: number) => change({ zoom: tree.keyOf(node) });

  function nextMatch(from: number, direction: number): number | undefined {
    const drawable = matches?.outermost.filter((node) => tree.nodes.totalNs[node]! > 0) ?? [];
    const place = drawable.indexOf(from);
    return drawable.at(place < 0 ? 0 : (place + direction) % drawable.length);
  }

  /** Does what a key asks, and returns the node that the keyboard is then on. */
  function press({ key, shiftKey }: KeyboardEvent, from: number): number | undefined {
    const outer = tree.nodes.parent[zoom]!;
    const zooms = { Enter: from, " ": from, Backspace: outer, Escape: ROOT, "0": ROOT };
    if (Object.hasOwn(zooms, key)) {
      zoomTo(zooms[key as keyof typeof zooms]);
      return from;
    }
    if (key.toLowerCase() !== "n") return step(tree, rows, from, key);
    const match = nextMatch(from, shiftKey ? -1 : 1);
    if (match !== undefined && !boxOf(tree, rows, match)) zoomTo(match);
    return match;
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const node = press(event, cursor?.node ?? zoom);
    if (node === undefined) return;
    event.preventDefault();
    setCursorKey(tree.keyOf(node));
    setPointer(undefined);
  }

  const pointOf = ({ nativeEvent }: MouseEvent) => ({
    xPx: nativeEvent.offsetX,
    yPx: nativeEvent.offsetY,
  });

  function onClick(event: MouseEvent) {
    const { xPx, yPx } = pointOf(event);
    const box = boxAt(rows, xPx, yPx + scrollPx);
    setCursorKey(undefined);
    if (box) zoomTo(box.node);
  }

  return (
    <div className={classes.graph}>
      <div
        ref={scroller}
        role="application"
        aria-label="Flame graph. The arrow keys move, Enter zooms in, and Backspace zooms out."
        tabIndex={0}
        className={classes.scroller}
        onScroll={({ currentTarget }) => setScrollPx(currentTarget.scrollTop)}
        onKeyDown={onKeyDown}
        onBlur={() => setCursorKey(undefined)}
      >
        <div style={{ height: Math.max(rows.length * ROW_PX + MARGIN_PX, height) }}>
          <canvas
            ref={canvas}
            style={{ width, height, cursor: pointer && active && "pointer" }}
            onPointerMove={(event) => setPointer(pointOf(event))}
            onPointerLeave={() => setPointer(undefined)}
            onClick={onClick}
          />
          {active && (
            <div
              className={classes.outline}
              style={{
                left: active.xPx,
                top: topOf(active.node),
                width: active.widthPx,
                height: ROW_PX - 1,
              }}
            />
          )}
        </div>
      </div>
      {zoom !== ROOT && (
        <Button
          className={classes.reset}
          size="xs"
          variant="default"
          leftSection={<ZoomOut size={14} />}
          onClick={() => {
            zoomTo(ROOT);
            scroller.current?.focus();
          }}
        >
          Show all
        </Button>
      )}
      <div aria-live={pointer ? "off" : "polite"}>
        {active && (
          <FrameCard
            tree={tree}
            node={active.node}
            {...(pointer ?? { xPx: active.xPx, yPx: topOf(active.node) + ROW_PX / 2 - scrollPx })}
          />
        )}
      </div>
    </div>
  );
}

/** Scrolls as little as shows a row, with `shareBelow` of the height left under it. */
function reveal(scroller: HTMLElement | null, topPx: number | undefined, shareBelow: number): void {
  if (!scroller || topPx === undefined) return;
  const { clientHeight, scrollTop } = scroller;
  const leastPx = topPx + Math.max(MARGIN_PX, clientHeight * shareBelow) - clientHeight;
  scroller.scrollTop = Math.min(Math.max(scrollTop, leastPx), topPx - MARGIN_PX);
}
