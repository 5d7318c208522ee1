import { Anchor, Group, Table, Text } from "@mantine/core";
import { ChartGantt } from "lucide-react";
import { Link } from "wouter";
import { IconLink } from "../../components/IconLink";
import { Section } from "../../components/Section";
import table from "../../components/table.module.css";
import { useViewParams } from "../../components/useViewParams";
import { capitalize } from "../../format/sentence";
import { formatCount, formatDuration } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import type { Frames, Hitch } from "../../gen/warpline/v1/frames_pb";
import { pipelineHref, spanHref } from "../../model/links";
import { hasTimeline } from "../../model/report";
import classes from "./frames.module.css";
import { queryOf, readChoice } from "./view";

export function Hitches({ report, frames }: { report: Report; frames: Frames }) {
  const { hitches, statistics } = frames;
  const count = Number(statistics?.hitchCount ?? 0);
  const order =
    count > hitches.length
      ? `The ${hitches.length} longest of ${formatCount(count)}`
      : "Longest first";
  return (
    <Section
      id="hitches"
      title="Hitches"
      remark={`Frames that took much longer than those around them. ${order}.`}
      rows={hitches.toSorted((a, b) => Number(b.durationNs - a.durationNs))}
      few={5}
      head={
        <>
          <Table.Th>Frame</Table.Th>
          <Table.Th className={table.number}>Took</Table.Th>
          <Table.Th className={table.number}>Usual</Table.Th>
          <Table.Th pl="lg">Cause</Table.Th>
        </>
      }
    >
      {(shown) => shown.map((hitch) => <Row key={hitch.frame} report={report} hitch={hitch} />)}
    </Section>
  );
}

function Row({ report, hitch }: { report: Report; hitch: Hitch }) {
  const [params, change] = useViewParams();
  const choice = readChoice(params);
  const { frame, startNs, durationNs, usualNs, cause, pipeline } = hitch;
  const isChosen = choice.frame === Number(frame);
  return (
    <Table.Tr className={classes.hitch} data-chosen={isChosen || undefined}>
      <Table.Td>
        <Anchor
          component="button"
          inherit
          aria-pressed={isChosen}
          onClick={() => change({ frame: isChosen ? "" : String(frame) })}
        >
          Frame {formatCount(frame)}
        </Anchor>
      </Table.Td>
      <Table.Td className={table.number} fw={600}>
        {formatDuration(durationNs)}
      </Table.Td>
      <Table.Td className={table.number}>{formatDuration(usualNs)}</Table.Td>
      <Table.Td className={table.fill} pl="lg">
        <div className={table.named}>
          <Group gap="sm" style={{ rowGap: 0 }}>
            <Text inherit lineClamp={2} title={cause} c={cause ? undefined : "dimmed"}>
              {capitalize(cause) || "Not known"}
            </Text>
            {pipeline !== 0n && (
              <Anchor
                component={Link}
                href={pipelineHref(report.id, pipeline) + queryOf(choice)}
                inherit
                flex="none"
              >
                Open the pipeline
              </Anchor>
            )}
          </Group>
          {hasTimeline(report) && (
            <IconLink
              href={spanHref(report.id, { startNs, endNs: startNs + durationNs })}
              label="Find on the timeline"
              icon={ChartGantt}
            />
          )}
        </div>
      </Table.Td>
    </Table.Tr>
  );
}
