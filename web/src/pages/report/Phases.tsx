import { Anchor, Box, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { countOf, formatDuration, formatInterval } from "../../format/units";
import {
  WindowKind,
  type Diagnosis,
  type Steps,
  type Window,
} from "../../gen/warpline/v1/diagnosis_pb";
import { lengthOf, startUpCosts } from "../../model/gpuTime";
import { spanHref } from "../../model/links";
import { TimeBar } from "./TimeChart";

interface Props {
  reportId: string;
  diagnosis: Diagnosis;
  judged: Window;
}

function titleOf({ kind, range }: Window): string {
  if (kind === WindowKind.RANGE) return `Judged: in “${range}”`;
  return kind === WindowKind.STEADY_STATE ? "Judged: the steady state" : "Judged: all GPU work";
}

function originOf({ range }: Steps): string {
  if (range === "frame") return "one for each frame";
  return range ? `marked by “${range}”` : "found from the launches";
}

/** The time that was judged, its steps, and what came before and after it. */
export function Phases({ reportId, diagnosis, judged }: Props) {
  const { steps, startUp, afterwards } = diagnosis;
  const [start, end] = formatInterval(judged.startNs, judged.endNs);
  return (
    <Group px="lg" py="md" gap={48} align="flex-start" style={{ rowGap: 12 }}>
      <Phase title={titleOf(judged)} ns={judged.lengthNs} href={spanHref(reportId, judged)}>
        From {start} to {end} into the run
      </Phase>
      {steps && (
        <Phase title="Median step" ns={steps.medianNs}>
          {countOf(steps.count, "step")} of {formatDuration(steps.minNs)} to{" "}
          {formatDuration(steps.maxNs)}, {originOf(steps)}
        </Phase>
      )}
      {startUp && startUp.lengthNs > 0n && (
        <Phase
          title="Start-up, not judged"
          ns={startUp.lengthNs}
          href={spanHref(reportId, { startNs: 0n, endNs: startUp.lengthNs })}
        >
          {[
            ...startUpCosts(startUp).map(({ label, ns }) => `${formatDuration(ns)} ${label}`),
            ...(steps?.warmUpCount ? [countOf(steps.warmUpCount, "warm-up step")] : []),
          ].join(", ")}
        </Phase>
      )}
      {afterwards && (
        <Phase
          title="Afterwards, not judged"
          ns={lengthOf(afterwards)}
          href={spanHref(reportId, {
            startNs: judged.endNs,
            endNs: judged.endNs + lengthOf(afterwards),
          })}
        >
          <Box mt={4}>
            <TimeBar time={afterwards} height={10} />
          </Box>
        </Phase>
      )}
    </Group>
  );
}

interface PhaseProps {
  title: string;
  ns: bigint;
  href?: string;
  children: ReactNode;
}

function Phase({ title, ns, href, children }: PhaseProps) {
  return (
    <Box role="group" aria-label={title} flex="1 1 220px" style={{ overflowWrap: "anywhere" }}>
      <Text size="xs" fw={500}>
        {title}
      </Text>
      <Group gap="xs" align="baseline">
        <Text fz={20} fw={600} lh={1.4}>
          {formatDuration(ns)}
        </Text>
        {href && (
          <Anchor component={Link} href={href} size="xs">
            Show
          </Anchor>
        )}
      </Group>
      <Text component="div" size="xs" c="dimmed">
        {children}
      </Text>
    </Box>
  );
}
