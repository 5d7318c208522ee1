import { ColorSwatch, Group, Text } from "@mantine/core";
import { formatPercent } from "../../../format/units";
import type { KernelSource, KernelSource_Stall } from "../../../gen/warpline/v1/kernels_pb";
import { Term } from "../Figures";
import { stallColor } from "./colors";
import classes from "./source.module.css";

export interface Sampled {
  samples: bigint;
  stalls: Pick<KernelSource_Stall, "reason" | "samples">[];
}

interface Props {
  source: KernelSource;
  of: Sampled;
}

export function shareOf(part: bigint, whole: bigint): string {
  return formatPercent(whole > 0n ? (Number(part) / Number(whole)) * 100 : 0);
}

/** The share of all samples, and a bar of their reasons that is full at `most` samples. */
export function StallBar({
  source,
  of,
  most,
}: {
  source: KernelSource;
  of?: Sampled;
  most: number;
}) {
  if (!of?.samples) return <span className={classes.samples} />;
  const title = of.stalls
    .map(
      ({ reason, samples }) => `${source.reasons[reason]?.label} ${shareOf(samples, of.samples)}`,
    )
    .join("\n");
  return (
    <span className={classes.samples} title={title}>
      <span>{shareOf(of.samples, source.samples)}</span>
      <span>
        <span className={classes.bar} style={{ width: `${(Number(of.samples) / most) * 100}%` }}>
          {of.stalls.map(({ reason, samples }) => (
            <span
              key={reason}
              style={{
                flex: Number(samples),
                background: stallColor(source.reasons[reason]?.id ?? ""),
              }}
            />
          ))}
        </span>
      </span>
    </span>
  );
}

/** Each reason with its share of `of`. */
export function StallLegend({ source, of }: Props) {
  return of.stalls.map(({ reason: position, samples }) => {
    const reason = source.reasons[position];
    if (!reason || samples === 0n) return null;
    return (
      <Group key={position} gap={5} wrap="nowrap" fz={12.5}>
        <ColorSwatch color={stallColor(reason.id)} size={10} radius={3} withShadow={false} />
        <Term of={reason}>{reason.label}</Term>
        <Text span inherit fw={600}>
          {shareOf(samples, of.samples)}
        </Text>
      </Group>
    );
  });
}
