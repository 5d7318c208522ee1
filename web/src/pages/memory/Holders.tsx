// Who had the memory when an allocation failed.
import { Group, Text, Title } from "@mantine/core";
import { countOf, formatBytes, formatCount } from "../../format/units";
import type { GpuOccupancy } from "../../gen/warpline/v1/allocation_pb";
import type { LiveMemory } from "../../gen/warpline/v1/memory_pb";
import { RESERVED_COLOR } from "./colors";
import { occupancyParts, remainderOf, type Part } from "./describe";
import classes from "./memory.module.css";
import { Share } from "./Site";

const OTHERS_COLOR = "var(--color-copy)";

export function AliveThen({ alive }: { alive: LiveMemory }) {
  const { bytes, count, reservedBytes, groups } = alive;
  const reserved = reservedBytes === undefined ? "" : `, of ${formatBytes(reservedBytes)} reserved`;
  return (
    <div role="group" aria-label="Alive then">
      <Heading
        title="Alive then"
        remark={
          bytes > 0n
            ? `${formatBytes(bytes)} in ${countOf(count, "allocation")}${reserved}`
            : "Nothing"
        }
      />
      <div role="list" className={classes.holders}>
        {groups.map(({ site, ...group }, index) => (
          <Holder
            key={index}
            name={site?.name ?? ""}
            hint={group.count > 1n ? `× ${formatCount(group.count)}` : ""}
            bytes={group.bytes}
            of={bytes}
          />
        ))}
        {remainderOf(alive, groups.length).map((part) => (
          <Holder
            key={part.name}
            name=""
            hint={part.name}
            bytes={part.bytes}
            of={bytes}
            color={RESERVED_COLOR}
          />
        ))}
      </div>
    </div>
  );
}

export function Occupancy({ occupancy }: { occupancy: GpuOccupancy }) {
  const { totalBytes, othersBytes, holders } = occupancy;
  const parts = occupancyParts(occupancy);
  return (
    <div role="group" aria-label="Who held the GPU">
      <Heading
        title="Who held the GPU"
        remark={`Of its ${formatBytes(totalBytes)}, as read just afterwards`}
      />
      <div className={classes.occupancy} aria-hidden>
        {parts.map(({ kind, bytes }) => (
          <div key={kind} data-part={kind} style={{ flexGrow: Number(bytes) }} />
        ))}
      </div>
      <Group gap="md" fz={13} my={6} style={{ rowGap: 0 }}>
        {parts.map(({ kind, name, bytes }) => (
          <Group key={kind} gap={6} wrap="nowrap">
            <span className={classes.swatch} data-part={kind} />
            {name} <b>{formatBytes(bytes)}</b>
          </Group>
        ))}
      </Group>
      <div role="list" className={classes.holders}>
        {holders.map(({ pid, name, bytes, inRun }, index) => (
          <Holder
            key={index}
            name={name}
            hint={`process ${pid}${inRun ? ", of this run" : ""}`}
            bytes={bytes}
            of={totalBytes}
            color={OTHERS_COLOR}
          />
        ))}
      </div>
      <Text size="xs" c="dimmed">
        {othersBytes === 0n && "No other process held any of it."}
        {othersBytes === undefined &&
          holders.length > 0 &&
          "The host could not tell which process is this one, so it may be among these."}
      </Text>
    </div>
  );
}

function Heading({ title, remark }: { title: string; remark: string }) {
  return (
    <Group gap="xs" align="baseline" mb={6} style={{ rowGap: 0 }}>
      <Title order={3} size="h6">
        {title}
      </Title>
      <Text size="xs" c="dimmed">
        {remark}
      </Text>
    </Group>
  );
}

function Holder({
  name,
  hint,
  bytes,
  of,
  color,
}: Part & { hint: string; of: bigint; color?: string }) {
  return (
    <div role="listitem">
      <div>
        {name && (
          <span className={classes.name} title={name}>
            {name}
          </span>
        )}
        <Text span size="xs" c="dimmed" flex="none">
          {hint}
        </Text>
      </div>
      <Share bytes={bytes} of={of} color={color} />
      <b>{formatBytes(bytes)}</b>
    </div>
  );
}
