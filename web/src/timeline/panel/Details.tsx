import { Badge, Button, UnstyledButton } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { CallStack } from "../../components/CallStack";
import { Copyable } from "../../components/Copyable";
import { formatCount, formatDuration } from "../../format/units";
import { SliceKind } from "../../gen/warpline/v1/report_pb";
import type { Event } from "../../gen/warpline/v1/timeline_pb";
import { kernelHref, memoryHref, pipelineHref } from "../../model/links";
import { formatCell } from "../../model/stats";
import { eventQuery, spanOf } from "../data/queries";
import type { TimelineModel } from "../model";
import { kindName, meaningOf, rowName, shortName } from "../names";
import { useStore } from "../store";
import { Swatch } from "../Swatch";
import { formatInstant } from "../ticks";
import { FlameLink } from "./FlameLink";
import { Notice, Pending } from "./Notice";
import classes from "./Panel.module.css";

const STACK_FRAMES = 8;
const PAGING_KINDS = [SliceKind.MIGRATION, SliceKind.GPU_FAULT, SliceKind.CPU_FAULT];

export function Details({ model }: { model: TimelineModel }) {
  const key = useStore(model.state, (state) => state.event);
  const query = useQuery({
    ...eventQuery(model.report.id, key),
    placeholderData: keepPreviousData,
  });
  if (!key) return <Notice text="Click an event, or step to one with the arrow keys." />;
  if (!query.data?.event) return <Pending query={query} />;

  const { event, fullName, properties, call, work, enclosing, kernel, pipeline, stack } =
    query.data;
  const reportId = model.report.id;
  const kind = event.label?.kind ?? SliceKind.UNSPECIFIED;
  const name = shortName(event.label);
  const exact = event.durationNs >= 1000n ? ` (${formatCount(event.durationNs)} ns)` : "";
  const facts = [
    ["Duration", formatDuration(event.durationNs) + exact],
    ["Start", formatInstant(Number(event.startNs))],
    ["Row", rowName(model.timeline, event.id?.row ?? 0)],
    ...properties.map(({ title, value, unit }) => [title, formatCell(value, unit)]),
  ];
  const meaning = meaningOf(event.label);
  return (
    <section className={classes.details} aria-label="Event details">
      <header className={classes.heading}>
        <Swatch label={event.label} />
        <h2 title={name}>{name}</h2>
        <Badge variant="light" color="gray" size="sm" tt="none" flex="none" mr="auto">
          {kindName(event.label)}
        </Badge>
        {kernel !== undefined && (
          <Onward href={kernelHref(reportId, kernel)} text="Look inside it" />
        )}
        {pipeline !== 0n && (
          <Onward href={pipelineHref(reportId, pipeline)} text="Open its pipeline" />
        )}
        {kind === SliceKind.FAILED_ALLOCATION && (
          <Onward href={memoryHref(reportId)} text="See what was alive" />
        )}
        {PAGING_KINDS.includes(kind) && (
          <Onward href={memoryHref(reportId, { lead: "paging" })} text="See what migrated" />
        )}
        {event.durationNs > 0n && (
          <FlameLink model={model} span={spanOf(event)} rows={[event.id?.row ?? 0]} />
        )}
        <Button size="compact-xs" variant="default" flex="none" onClick={() => model.focus()}>
          Zoom to it
        </Button>
        <Button
          size="compact-xs"
          variant="default"
          flex="none"
          onClick={() => model.selectRange(spanOf(event))}
        >
          Select its time
        </Button>
      </header>
      <div>
        {meaning && <p className={classes.meaning}>{meaning}</p>}
        <dl className={classes.facts}>
          {facts.map(([title, value], place) => (
            <div key={place}>
              <dt>{title}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
        {!name.includes(fullName) && <Copyable text={fullName} what="full name" />}
      </div>
      <div>
        <Links model={model} title="Launched by" events={call ? [call] : []} />
        <Links model={model} title="Launched" events={work} />
        <Links model={model} title="Inside" events={enclosing} />
        {stack.length > 0 && (
          <div className={classes.links}>
            <h3>{call ? "Call stack of its launch" : "Call stack"}</h3>
            <CallStack stack={stack} most={STACK_FRAMES} />
          </div>
        )}
      </div>
    </section>
  );
}

function Onward({ href, text }: { href: string; text: string }) {
  return (
    <Button component={Link} href={href} size="compact-xs" variant="light" flex="none">
      {text}
    </Button>
  );
}

function Links({ model, title, events }: { model: TimelineModel; title: string; events: Event[] }) {
  if (events.length === 0) return null;
  return (
    <div role="group" aria-label={title} className={classes.links}>
      <h3>{title}</h3>
      {events.map((event, place) => (
        <UnstyledButton key={place} className={classes.link} onClick={() => model.reveal(event)}>
          <Swatch label={event.label} />
          <span className={classes.name}>{shortName(event.label)}</span>
          <span className={classes.dimmed}>{formatDuration(event.durationNs)}</span>
        </UnstyledButton>
      ))}
    </div>
  );
}
