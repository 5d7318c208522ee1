import "@mantine/charts/styles.css";

import { CompositeChart } from "@mantine/charts";
import { memo } from "react";
import { formatCount, formatDuration } from "../../format/units";
import { CPU_COLOR, FRAME_COLOR, GPU_COLOR } from "./colors";
import { extentOf, frameTicks, type Point, type Scale } from "./geometry";

const HEIGHT = 270;

/** The pixels around the area within the axes. */
export const INSET = { top: 24, right: 48, bottom: 26, left: 60 };

const SERIES = [
  { name: "maxNs", type: "area", color: FRAME_COLOR },
  { name: "meanNs", type: "area", color: FRAME_COLOR },
  { name: "cpuNs", type: "line", color: CPU_COLOR },
  { name: "gpuNs", type: "line", color: GPU_COLOR },
] as const;

/** The chart's picture. It takes no input, so the pointer never makes it draw a thousand points. */
export const Lines = memo(function Lines({ points, scale }: { points: Point[]; scale: Scale }) {
  const extent = extentOf(points);
  const end = extent.last + 1;
  return (
    <CompositeChart
      aria-hidden
      h={HEIGHT}
      // A step needs a point at its end too.
      data={[...points, { ...points.at(-1), first: end }]}
      dataKey="first"
      series={[...SERIES]}
      curveType="stepAfter"
      connectNulls={false}
      withDots={false}
      withTooltip={false}
      gridAxis="none"
      strokeWidth={1.5}
      areaProps={({ name }) => ({ fillOpacity: 0.16, strokeWidth: name === "maxNs" ? 0.5 : 1.5 })}
      valueFormatter={(ns) => (ns > 0 ? formatDuration(ns).replace(/\.0+ /, " ") : "0")}
      xAxisProps={{
        type: "number",
        domain: [extent.first, end],
        ticks: frameTicks(extent).map((frame) => frame + 0.5),
        tickFormatter: (middle: number) => formatCount(Math.floor(middle)),
        height: INSET.bottom,
        minTickGap: 16,
      }}
      yAxisProps={{
        domain: [0, scale.topNs],
        ticks: scale.ticks,
        interval: 0,
        allowDataOverflow: true,
        width: INSET.left,
      }}
      composedChartProps={{ margin: { top: INSET.top, right: INSET.right } }}
    />
  );
});
