import { Group, Text } from "@mantine/core";
import { formatDuration, formatPercent } from "../format/units";
import type { Breakdown } from "../gen/warpline/v1/api_pb";
import { partsOf, type PartKind } from "../model/breakdown";
import classes from "./BreakdownBar.module.css";

interface Props {
  breakdown: Breakdown;
  hasPasses?: boolean;
}

export function BreakdownBar({ breakdown, hasPasses, height }: Props & { height: number }) {
  const parts = partsOf(breakdown, hasPasses);
  const label = parts.map((part) => `${part.label} ${formatPercent(part.percent)}`).join(", ");
  return (
    <div className={classes.bar} style={{ height }} role="img" aria-label={label} title={label}>
      {parts
        .filter((part) => part.ns > 0n)
        .map((part) => (
          <div key={part.kind} className={classes[part.kind]} style={{ flex: part.percent }} />
        ))}
    </div>
  );
}

export function Swatch({ kind }: { kind: PartKind }) {
  return <span className={`${classes.swatch} ${classes[kind]}`} aria-hidden />;
}

export function BreakdownLegend({
  breakdown,
  hasPasses,
  percentOnly,
}: Props & { percentOnly?: boolean }) {
  return (
    <Group mt="xs" gap="xl" fz={13} style={{ rowGap: 4 }}>
      {partsOf(breakdown, hasPasses).map(({ kind, label, ns, percent }) => (
        <Group key={kind} gap={6}>
          <Swatch kind={kind} />
          {label}
          <Text span inherit fw={600}>
            {formatPercent(percent)}
          </Text>
          {!percentOnly && (
            <Text span inherit c="dimmed">
              {formatDuration(ns)}
            </Text>
          )}
        </Group>
      ))}
    </Group>
  );
}
