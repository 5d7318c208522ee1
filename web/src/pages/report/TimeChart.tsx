import { Anchor, Progress, Text, Tooltip } from "@mantine/core";
import { Fragment } from "react";
import { Link } from "wouter";
import { formatDuration, formatPercent } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import type { Diagnosis, GpuTime } from "../../gen/warpline/v1/diagnosis_pb";
import { lengthOf, percentOf, timePartsOf, type TimePart } from "../../model/gpuTime";
import { searchHref } from "../../model/links";
import { hasPasses, numberOfGpu, summaryOf } from "../../model/report";
import classes from "./TimeChart.module.css";

const MOST_PLACES = 3;

/** What the timeline calls the events of a place. */
const eventOf = (place: string) => (place === "page faults" ? "CPU page fault" : place);

const share = ({ ns, percent }: TimePart) => `${formatPercent(percent)}, ${formatDuration(ns)}`;

/** A bar for each GPU, and the figures of the one that was judged. */
export function TimeChart({ report, diagnosis }: { report: Report; diagnosis: Diagnosis }) {
  const reportId = report.id;
  const work = hasPasses(summaryOf(report)) ? "Passes" : undefined;
  const judged = diagnosis.gpus[diagnosis.judgedGpu];
  if (!judged) return null;
  const parts = timePartsOf(judged, work);
  const hiddenNs = judged.hiddenCommunicationNs;
  const many = diagnosis.gpus.length > 1;
  const subject = many ? `GPU ${numberOfGpu(judged.gpu)}` : "GPU";
  return (
    <>
      <div className={classes.bars} data-many={many || undefined}>
        {diagnosis.gpus.map((time, index) => (
          <Fragment key={index}>
            {many && (
              <Text size="xs" fw={time === judged ? 700 : 400} title={time.gpu?.name}>
                GPU {numberOfGpu(time.gpu)}
              </Text>
            )}
            <TimeBar time={time} work={work} height={time === judged ? 30 : 14} />
          </Fragment>
        ))}
      </div>
      <div className={classes.legend}>
        <div>
          <Parts
            title={`${subject} busy`}
            time={judged}
            parts={parts.filter((p) => !p.isIdle)}
            reportId={reportId}
          />
          {hiddenNs > 0n && (
            <Text size="xs" c="dimmed" mt={4}>
              Another {formatDuration(hiddenNs)} of communication ran beside compute.
            </Text>
          )}
        </div>
        <Parts
          title={`${subject} idle`}
          time={judged}
          parts={parts.filter((p) => p.isIdle).sort((a, b) => b.percent - a.percent)}
          reportId={reportId}
        />
      </div>
    </>
  );
}

export function TimeBar({ time, work, height }: { time: GpuTime; work?: string; height: number }) {
  const parts = timePartsOf(time, work);
  const label = parts.map((part) => `${part.label} ${formatPercent(part.percent)}`).join(", ");
  return (
    <Progress.Root size={height} radius="sm" role="img" aria-label={label}>
      {parts.map((part) => (
        <Tooltip key={part.label} label={`${part.label}: ${share(part)}`}>
          <Progress.Section
            value={part.percent}
            color={part.color}
            withAria={false}
            className={classes.section}
            data-idle={part.isIdle || undefined}
          />
        </Tooltip>
      ))}
    </Progress.Root>
  );
}

interface PartsProps {
  title: string;
  time: GpuTime;
  parts: TimePart[];
  reportId: string;
}

function Parts({ title, time, parts, reportId }: PartsProps) {
  const totalNs = parts.reduce((sum, { ns }) => sum + ns, 0n);
  return (
    <table className={classes.parts} aria-label={title}>
      <thead>
        <tr>
          <th>{title}</th>
          <td>{formatDuration(totalNs)}</td>
          <td>{formatPercent(percentOf(totalNs, lengthOf(time)))}</td>
        </tr>
      </thead>
      <tbody>
        {parts.map(({ label, color, isIdle, ns, percent, places }) => (
          <tr key={label}>
            <th scope="row">
              <span
                className={classes.swatch}
                style={{ backgroundColor: color }}
                data-idle={isIdle || undefined}
              />
              {label}
              <Text span inherit c="dimmed">
                {places.slice(0, MOST_PLACES).map(({ name, ns }, index) => (
                  <Fragment key={name}>
                    {index === 0 ? " in " : ", "}
                    <Anchor component={Link} href={searchHref(reportId, eventOf(name))} inherit>
                      {name}
                    </Anchor>
                    {` (${formatDuration(ns)})`}
                  </Fragment>
                ))}
              </Text>
            </th>
            <td>{formatDuration(ns)}</td>
            <td>{formatPercent(percent)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
