import { Accordion, Anchor, Button, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { ChartGantt } from "lucide-react";
import { Link } from "wouter";
import { CallStack } from "../../components/CallStack";
import { Prose } from "../../components/Prose";
import { useViewParams } from "../../components/useViewParams";
import { shortenIfSymbol } from "../../format/symbol";
import { formatDuration } from "../../format/units";
import type { Diagnosis, Finding, TimeRange } from "../../gen/warpline/v1/diagnosis_pb";
import { gpuSpanHref, momentHref, searchHref } from "../../model/links";
import { numberOfGpu } from "../../model/report";
import { HitchButton } from "../frames/HitchButton";
import { failureFirst, isAboutMemory, memoryCostOf } from "../memory/finding";
import { FindingButton } from "../memory/FindingButton";
import { viewAround } from "../memory/links";
import classes from "./Findings.module.css";

const MOST_OCCURRENCES = 5;
const STACK_FRAMES = 4;

const lengthOf = ({ startNs, endNs }: TimeRange) => endNs - startNs;

function longestFirst(finding: Finding): TimeRange[] {
  return finding.timeRanges.toSorted((a, b) => Number(lengthOf(b) - lengthOf(a)));
}

interface Props {
  reportId: string;
  diagnosis: Diagnosis;
}

export function Findings({ reportId, diagnosis }: Props) {
  const findings = failureFirst(diagnosis.findings);
  // The verdict says that there are none, and where to look instead.
  if (findings.length === 0) return null;
  return (
    <Stack component="section" aria-label="Findings" gap="sm" mt="xs">
      <Group gap="sm" align="baseline">
        <Title order={2} size="h4">
          Findings
        </Title>
        <Text size="xs" c="dimmed">
          {findings[0]!.estimatedSavingNs > 0n && "Largest saving first. "}
          {findings.some((finding) => finding.estimatedSavingNs > 0n) &&
            "Each saving assumes that nothing else is changed."}
        </Text>
      </Group>
      {findings.map((finding, index) => (
        <Card key={index} reportId={reportId} diagnosis={diagnosis} finding={finding} />
      ))}
    </Stack>
  );
}

function Card({ reportId, diagnosis, finding }: Props & { finding: Finding }) {
  const gpu = diagnosis.gpus.length > 1 ? diagnosis.gpus[diagnosis.judgedGpu]?.gpu : undefined;
  const props = { reportId, finding, gpuNumber: gpu && numberOfGpu(gpu), pid: diagnosis.judgedPid };
  return (
    <Paper component="article" aria-label={finding.title} withBorder className={classes.card}>
      <Saving finding={finding} stepCount={diagnosis.steps?.count} />
      <div className={classes.body}>
        <Title order={3} fz={17} mb={4}>
          {finding.title}
        </Title>
        <Details {...props} />
        {finding.alternatives.length > 0 && <Alternatives {...props} />}
      </div>
    </Paper>
  );
}

function Saving({ finding, stepCount }: { finding: Finding; stepCount?: bigint }) {
  const cost = memoryCostOf(finding);
  if (cost) {
    return (
      <div className={classes.saving}>
        <Text size="xs" fw={500}>
          {cost.label}
        </Text>
        <Text className={classes.bytes}>{cost.value}</Text>
        <Text size="xs" c="dimmed">
          {cost.detail}
        </Text>
      </div>
    );
  }
  return (
    <div className={classes.saving}>
      <Text size="xs" fw={500}>
        Would save about
      </Text>
      <Text className={classes.percent}>{Math.round(finding.estimatedSavingPercent)}%</Text>
      <Text size="xs" c="dimmed">
        {formatDuration(finding.estimatedSavingNs)} in all
        {!!stepCount && <br />}
        {!!stepCount && `${formatDuration(finding.estimatedSavingNs / stepCount)} a step`}
      </Text>
    </div>
  );
}

interface FindingProps {
  /** The judged GPU, if the report has several. */
  gpuNumber: string | undefined;
  /** The judged process. */
  pid: number;
  reportId: string;
  finding: Finding;
}

/** A failure may be an instant, and a view of that alone would show nothing. */
function evidenceHref(
  { reportId, gpuNumber, finding }: Omit<FindingProps, "pid">,
  time: TimeRange,
) {
  if (finding.id !== "out_of_memory") return gpuSpanHref(reportId, time, gpuNumber);
  const ns = Number(time.startNs);
  return momentHref(reportId, ns, viewAround(ns, ns), gpuNumber);
}

function Details({ reportId, gpuNumber, pid, finding }: FindingProps) {
  const [longest, ...others] = longestFirst(finding);
  return (
    <Stack gap="sm">
      <Text size="sm">{finding.evidence}</Text>
      {finding.stack.length > 0 && <CallStack stack={finding.stack} most={STACK_FRAMES} />}
      <div className={classes.changes}>
        <Change title="What to change" text={finding.advice} />
        <Change title="In C++" text={finding.cudaAdvice} />
        <Change title="In PyTorch" text={finding.pytorchAdvice} />
      </div>
      {/* The timeline cannot find an allocation's site by its name. */}
      {finding.names.length > 0 && !isAboutMemory(finding) && (
        <Group gap={6}>
          <Text size="xs" c="dimmed">
            Involves
          </Text>
          {finding.names.map((name, index) => (
            <Link
              key={index}
              href={searchHref(reportId, name)}
              className={classes.name}
              title={name}
            >
              {shortenIfSymbol(name)}
            </Link>
          ))}
        </Group>
      )}
      {longest && (
        <Group gap="sm">
          {isAboutMemory(finding) && <FindingButton reportId={reportId} finding={finding} />}
          {finding.id === "frame_hitch" && (
            <HitchButton reportId={reportId} pid={pid} time={longest} />
          )}
          <Button
            component={Link}
            href={evidenceHref({ reportId, gpuNumber, finding }, longest)}
            size="xs"
            variant="light"
            leftSection={<ChartGantt size={14} />}
          >
            Show on the timeline
          </Button>
          {finding.estimatedSavingNs > 0n && (
            <Text size="xs" c="dimmed">
              The longest took {formatDuration(lengthOf(longest))}.{others.length > 0 && " Others:"}
            </Text>
          )}
          {others.slice(0, MOST_OCCURRENCES).map((span, index) => (
            <Anchor
              key={index}
              component={Link}
              href={gpuSpanHref(reportId, span, gpuNumber)}
              size="xs"
            >
              {formatDuration(lengthOf(span))}
            </Anchor>
          ))}
        </Group>
      )}
    </Stack>
  );
}

function Change({ title, text }: { title: string; text: string }) {
  if (!text) return null;
  return (
    <div>
      <Text size="xs" fw={600} mb={2}>
        {title}
      </Text>
      <Text fz={13}>
        <Prose text={text} />
      </Text>
    </div>
  );
}

/** Other ways to win the same time, so their savings do not add to the finding's. */
function Alternatives({ finding, ...place }: FindingProps) {
  const [params, change] = useViewParams();
  return (
    <Accordion
      multiple
      chevronPosition="left"
      className={classes.alternatives}
      value={params.getAll("open")}
      onChange={(open) => change({ open })}
    >
      {finding.alternatives.map((other) => (
        <Accordion.Item key={other.id} value={`${finding.id}.${other.id}`}>
          <Accordion.Control fz="sm">
            <Text span inherit c="dimmed">
              Or instead:{" "}
            </Text>
            <Text span inherit fw={600}>
              {other.title}
            </Text>
            <Text span inherit c="dimmed">
              . Would save about {Math.round(other.estimatedSavingPercent)}% (
              {formatDuration(other.estimatedSavingNs)}) of the same time.
            </Text>
          </Accordion.Control>
          <Accordion.Panel>
            <Details {...place} finding={other} />
          </Accordion.Panel>
        </Accordion.Item>
      ))}
    </Accordion>
  );
}
