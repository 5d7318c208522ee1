import { ColorSwatch, Group, Text } from "@mantine/core";
import {
  CartesianGrid,
  ReferenceDot,
  ReferenceLine,
  ResponsiveContainer,
  Scatter,
  ScatterChart,
  XAxis,
  YAxis,
} from "recharts";
import {
  FigureUnit,
  type Roofline,
  type Roofline_Precision,
} from "../../../gen/warpline/v1/kernels_pb";
import { formatNumber, formatRate, formatValue, isKnown } from "../../../model/figures";
import { Term } from "../Figures";
import { Delta } from "../Marks";
import classes from "./charts.module.css";
import { frameOf, pointsOf, roofAt } from "./roofline";

const COLORS = [
  "var(--color-kernel)",
  "var(--color-slower)",
  "var(--color-occupancy)",
  "var(--color-communication)",
];
const AXIS = {
  type: "number",
  scale: "log",
  allowDataOverflow: true,
  tickLine: false,
  stroke: "var(--color-border)",
} as const;
const HEADINGS = {
  Achieved: "Floating-point operations a second. A fused multiply-add counts as two.",
  "FLOP/byte": "Arithmetic intensity: operations for each byte read from or written to DRAM.",
  "Of its roof": "Of the most that this intensity allows: the lower of the peak and DRAM's limit.",
  Peak: "The most that this GPU can do in this precision, at the clocks that were measured.",
};

const colorAt = (index: number) => COLORS[index % COLORS.length]!;

export function RooflineChart({ roofline }: { roofline: Roofline }) {
  const { precisions, peakBytesPerSecond: bandwidth } = roofline;
  const points = precisions.map(pointsOf);
  return (
    <>
      <Plot roofline={roofline} />
      <div className={classes.scroller}>
        <table className={classes.key} aria-label="Roofline figures">
          <thead>
            <tr>
              <th>Precision</th>
              {Object.entries(HEADINGS).map(([heading, definition]) => (
                <th key={heading}>
                  <Term of={{ definition }}>{heading}</Term>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {precisions.map((precision, index) => (
              <Row key={index} precision={precision} bandwidth={bandwidth} color={colorAt(index)} />
            ))}
          </tbody>
        </table>
      </div>
      <Text size="xs" c="dimmed" mt={4}>
        The slope is DRAM’s peak of {formatValue(bandwidth, FigureUnit.BYTES_PER_SECOND)}.
        {points.some(({ baseline }) => baseline) && " A hollow point is the baseline."}
        {precisions.some(({ atMost }) => atMost) &&
          " FP16 instructions are taken to work on pairs; on single values they do half as much."}
        {precisions.every(({ flops }) => !flops) &&
          " This kernel did no floating-point work, so it has no point."}
      </Text>
    </>
  );
}

function Plot({ roofline }: { roofline: Roofline }) {
  const frame = frameOf(roofline);
  if (!frame) return null;
  const { xTicks, yTicks, slope } = frame;
  const right = xTicks.at(-1)!;
  const roofs = roofline.precisions
    .map((one, index) => ({ ...one, ...pointsOf(one), color: colorAt(index) }))
    .filter(({ peakFlops }) => peakFlops > 0);
  return (
    <div className={classes.chart} role="img" aria-label="Roofline chart. Its figures follow.">
      <ResponsiveContainer height={270}>
        <ScatterChart margin={{ top: 8, right: 20, bottom: 14, left: 4 }}>
          <CartesianGrid stroke="var(--color-track)" />
          <XAxis
            {...AXIS}
            dataKey="x"
            domain={[xTicks[0]!, right]}
            ticks={xTicks}
            tickFormatter={formatNumber}
            label={{ value: "FLOP for each byte of DRAM traffic", position: "bottom", offset: -4 }}
          />
          <YAxis
            {...AXIS}
            dataKey="y"
            domain={[yTicks[0]!, yTicks.at(-1)!]}
            ticks={yTicks}
            tickFormatter={(flops: number) => formatRate(flops, "")}
            label={{ value: "FLOP/s", angle: -90, position: "insideLeft" }}
          />
          <Scatter
            data={slope}
            line={{ stroke: "var(--mantine-color-dimmed)", strokeWidth: 2 }}
            shape={() => <g />}
            isAnimationActive={false}
          />
          {roofs.map(({ name, peakFlops: y, color, point }) => (
            <ReferenceLine
              key={`roof ${name}`}
              segment={[
                { x: y / roofline.peakBytesPerSecond, y },
                { x: right, y },
              ]}
              stroke={color}
              strokeWidth={point ? 2 : 1}
              strokeDasharray={point ? undefined : "4 3"}
            />
          ))}
          {roofs.map(
            ({ name, color, baseline }) =>
              baseline && (
                <ReferenceDot
                  key={`baseline ${name}`}
                  {...baseline}
                  r={6}
                  fill="var(--mantine-color-body)"
                  stroke={color}
                  strokeWidth={2}
                />
              ),
          )}
          {roofs.map(
            ({ name, color, point, atMost }) =>
              point && (
                <ReferenceDot
                  key={name}
                  {...point}
                  r={5.5}
                  fill={color}
                  stroke="var(--mantine-color-body)"
                  label={{ value: atMost ? `${name}, at most` : name, position: "right" }}
                />
              ),
          )}
        </ScatterChart>
      </ResponsiveContainer>
    </div>
  );
}

interface RowProps {
  precision: Roofline_Precision;
  bandwidth: number;
  color: string;
}

function Row({ precision, bandwidth, color }: RowProps) {
  const { name, flops, flopPerByte, peakFlops, baselineFlops, baselineFlopPerByte } = precision;
  const { FLOPS, NUMBER, PERCENT } = FigureUnit;
  return (
    <tr>
      <th scope="row">
        <Group gap={6} wrap="nowrap">
          <ColorSwatch color={color} size={9} withShadow={false} />
          {precision.atMost ? `${name}, at most` : name}
        </Group>
      </th>
      {isKnown(flops) ? (
        <>
          <td>
            {formatValue(flops, FLOPS)}{" "}
            <Delta value={flops} baseline={baselineFlops} unit={FLOPS} />
          </td>
          <td>
            {formatValue(flopPerByte, NUMBER)}{" "}
            <Delta value={flopPerByte} baseline={baselineFlopPerByte} unit={NUMBER} />
          </td>
          <td>{formatValue((flops / roofAt(bandwidth, peakFlops, flopPerByte)) * 100, PERCENT)}</td>
        </>
      ) : (
        <>
          <Text component="td" inherit c="dimmed">
            not used <Delta baseline={baselineFlops} unit={FLOPS} />
          </Text>
          <td colSpan={2} />
        </>
      )}
      <td>{formatValue(peakFlops, FLOPS)}</td>
    </tr>
  );
}
