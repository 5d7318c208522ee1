import { Paper, Title } from "@mantine/core";
import { Fragment } from "react";
import { Copyable } from "../../components/Copyable";
import { formatCommand } from "../../format/command";
import { dateOf, formatDate } from "../../format/dates";
import { formatDuration } from "../../format/units";
import type { Run } from "../../gen/warpline/v1/api_pb";
import type { RunSpec } from "../../gen/warpline/v1/run_pb";
import { describePlacement } from "../../model/placement";
import { listTags } from "../reports/tags";
import classes from "./runs.module.css";

function describeTrace({ trace, allApiCalls }: RunSpec): string {
  const parts = (trace.length > 0 ? trace : ["cuda", "nvtx"]).join(", ").toUpperCase();
  return allApiCalls ? `${parts}, every CUDA call` : parts;
}

export function RunFacts({ run, spec }: { run: Run; spec: RunSpec }) {
  const facts = {
    Host: run.host,
    "Ran in": describePlacement(run.placement),
    User: run.user,
    [run.startedOnHost ? "Started there" : "Requested"]: formatDate(dateOf(run.createdUnixNs)),
    Directory: spec.directory,
    // Their values may be secrets, and this page is often on a shared screen.
    Variables: Object.keys(spec.environment).sort().join(", "),
    Trace: describeTrace(spec),
    Capture: spec.captureProfilerApi ? "From cudaProfilerStart" : "",
    Delay: spec.delayNs ? formatDuration(spec.delayNs) : "",
    Duration: spec.durationNs ? formatDuration(spec.durationNs) : "",
    Tags: listTags(spec.tags).join(", "),
    Id: run.id,
  };
  return (
    <Paper withBorder p="md" style={{ "--copyable-height": "200px" }}>
      <Title order={2} size="h6" mb="xs">
        Command
      </Title>
      <Copyable text={formatCommand(spec.command)} what="command" />
      <dl className={classes.facts} style={{ marginTop: 16 }}>
        {Object.entries(facts)
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ))}
      </dl>
    </Paper>
  );
}
