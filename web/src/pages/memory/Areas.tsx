import "@mantine/charts/styles.css";

import { CompositeChart } from "@mantine/charts";
import { memo, useMemo } from "react";
import { formatBytes } from "../../format/units";
import { rulerFor } from "../../timeline/ticks";
import { ALLOCATED_COLOR, RESERVED_COLOR } from "./colors";
import { extentOf, stepsOf, type Point } from "./geometry";

const HEIGHT = 240;

/** The pixels around the area within the axes. */
export const INSET = { top: 28, right: 24, bottom: 26, left: 64 };

const SERIES = [
  { name: "reservedBytes", type: "area", color: RESERVED_COLOR },
  { name: "bytes", type: "area", color: ALLOCATED_COLOR },
] as const;

interface Props {
  points: Point[];
  ticks: number[];
  widthPx: number;
}

/** The chart's picture. It takes no input, so the pointer never makes it draw a thousand points. */
export const Areas = memo(function Areas({ points, ticks, widthPx }: Props) {
  const steps = useMemo(() => stepsOf(points), [points]);
  const extent = extentOf(points);
  const times = rulerFor(extent, widthPx).ticks.filter(({ ns }) => ns >= extent.startNs);
  return (
    <CompositeChart
      aria-hidden
      h={HEIGHT}
      data={steps}
      dataKey="ns"
      series={[...SERIES]}
      curveType="stepAfter"
      connectNulls={false}
      withDots={false}
      withTooltip={false}
      strokeWidth={1.5}
      areaProps={({ name }) =>
        name === "bytes" ? { fillOpacity: 0.28 } : { fillOpacity: 0.14, strokeWidth: 1 }
      }
      valueFormatter={(bytes) =>
        bytes > 0 ? formatBytes(bytes).replace(/\.0+ |(\.\d)0 /, "$1 ") : "0"
      }
      xAxisProps={{
        type: "number",
        domain: [extent.startNs, extent.endNs],
        ticks: times.map(({ ns }) => ns),
        tickFormatter: (tickNs: number) => times.find(({ ns }) => ns === tickNs)?.label ?? "",
        height: INSET.bottom,
        interval: 0,
      }}
      yAxisProps={{ domain: [0, ticks.at(-1)!], ticks, interval: 0, width: INSET.left }}
      composedChartProps={{ margin: { top: INSET.top, right: INSET.right } }}
    />
  );
});
