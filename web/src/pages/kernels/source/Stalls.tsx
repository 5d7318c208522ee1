import { ColorSwatch, Group, Text } from "@mantine/core";
import { countOf, formatPercent } from "../../../format/units";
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

/** Each reason with its share of `of`. Those under a 200th are added up. */
export function StallLegend({ source, of }: Props) {
  const small = of.stalls.filter(({ samples }) => samples > 0n && samples * 200n < of.samples);
  const named = of.stalls.filter((stall) => stall.samples > 0n && !small.includes(stall));
  const rest = small.reduce((sum, { samples }) => sum + samples, 0n);
  return (
    <>
      {named.map(({ reason: position, samples }) => {
        const reason = source.reasons[position];
        return (
          reason && (
            <Group key={position} gap={5} wrap="nowrap" fz={12.5}>
              <ColorSwatch color={stallColor(reason.id)} size={10} radius={3} withShadow={false} />
              <Term of={reason}>{reason.label}</Term>
              <b>{shareOf(samples, of.samples)}</b>
            </Group>
          )
        );
      })}
      {small.length > 0 && (
        <Text
          fz={12.5}
          c="dimmed"
          title={small.map(({ reason }) => source.reasons[reason]?.label).join("\n")}
        >
          {countOf(small.length, "other")} {shareOf(rest, of.samples)}
        </Text>
      )}
    </>
  );
}
