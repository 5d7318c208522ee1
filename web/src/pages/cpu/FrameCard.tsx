import { useLayoutEffect, useRef } from "react";
import { formatDuration } from "../../format/units";
import { sourceOf } from "../../model/frames";
import classes from "./cpu.module.css";
import { Change, formatShare } from "./figures";
import type { Tree } from "./tree";

const GAP_PX = 14;

interface Props {
  tree: Tree;
  node: number;
  /** The point that it stands beside, within its parent. */
  xPx: number;
  yPx: number;
}

export function FrameCard({ tree, node, xPx, yPx }: Props) {
  const card = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const { offsetWidth, offsetHeight, offsetParent, style } = card.current!;
    if (!offsetParent) return;
    const leftPx = Math.min(xPx + GAP_PX, offsetParent.clientWidth - offsetWidth - GAP_PX);
    const fitsBelow = yPx + GAP_PX + offsetHeight < offsetParent.clientHeight;
    const topPx = fitsBelow ? yPx + GAP_PX : yPx - GAP_PX - offsetHeight;
    style.translate = `${Math.round(Math.max(leftPx, 0))}px ${Math.round(Math.max(topPx, 0))}px`;
  });
  const frame = tree.frameOf(node);
  const { totalNs, selfNs, baselineTotalNs } = tree.timesOf(node);
  return (
    <div ref={card} role="tooltip" className={classes.card}>
      <b className={classes.cardTitle}>{frame.name || "(unknown)"}</b>
      <div>
        <b>{formatDuration(totalNs)}</b> · {formatShare(totalNs, tree.totalNs)} of all ·{" "}
        {selfNs > 0 ? formatDuration(selfNs) : "none"} in itself
      </div>
      {tree.hasBaseline && (
        <div>
          <Change ns={totalNs} baselineNs={baselineTotalNs} /> ·{" "}
          {baselineTotalNs > 0 ? formatDuration(baselineTotalNs) : "not"} in the baseline
        </div>
      )}
      <div>{sourceOf(frame)}</div>
      <div>{frame.module}</div>
    </div>
  );
}
