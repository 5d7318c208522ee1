import { Alert, Button, Group, Paper, Progress, Stack, Text, Title } from "@mantine/core";
import { ArrowRight, RotateCw, SearchX, Square, TriangleAlert } from "lucide-react";
import { Link, Redirect } from "wouter";
import { hasStatus } from "../../api/client";
import { useIsDeleted } from "../../api/reports";
import { useCancelRun } from "../../api/runs";
import { useMayOperate } from "../../api/session";
import { EmptyState } from "../../components/EmptyState";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { usePageTitle } from "../../components/usePageTitle";
import { useViewParams } from "../../components/useViewParams";
import { RunState, type Run } from "../../gen/warpline/v1/api_pb";
import { RunPhase } from "../../gen/warpline/v1/run_pb";
import { Members } from "./Members";
import { Output } from "./Output";
import { RunFacts } from "./RunFacts";
import classes from "./runs.module.css";
import { figuresOf, hasEnded, statusOf, titleOf } from "./status";
import { StatusBadge } from "./StatusBadge";
import { useWatchedRun } from "./useWatchedRun";

export function RunPage({ id }: { id: string }) {
  const { run, output, droppedLines, error } = useWatchedRun(id);
  const mayOperate = useMayOperate();
  const cancel = useCancelRun(id);
  const isReportDeleted = useIsDeleted(run?.report);
  usePageTitle(run ? `${statusOf(run).label}: ${titleOf(run)}` : "Run");
  const [params] = useViewParams();
  if (!run) return <NoRun id={id} error={error} />;
  if (params.get("then") === "report" && run.state === RunState.DONE && run.report) {
    return <Redirect to={`/reports/${run.report}`} replace />;
  }

  const ended = hasEnded(run);
  const stopping = run.cancelRequested;
  const warnings = [
    // A member's failure is shown beside its host.
    ...((run.outcome ?? run.progress)?.warnings ?? []).filter(
      (warning) => !run.members.some(({ error }) => error && warning.endsWith(`: ${error}`)),
    ),
    ...(error ? [`${error.message} This page keeps trying.`] : []),
    ...(cancel.error && !ended ? [`The run was not cancelled: ${cancel.error.message}`] : []),
  ];
  return (
    <Stack>
      <Group gap="xs" wrap="nowrap">
        <Title size="h3" flex={1} lineClamp={1} style={{ overflowWrap: "anywhere" }}>
          {titleOf(run)}
        </Title>
        {mayOperate && !ended && (
          <Button
            size="xs"
            variant={stopping ? "filled" : "default"}
            color="red"
            leftSection={<Square size={13} />}
            loading={cancel.isPending || (cancel.isSuccess && !stopping)}
            onClick={() => cancel.mutate(stopping)}
          >
            {stopping
              ? run.hostOnline && !run.spec?.attach
                ? "Kill now"
                : "Give up"
              : "Cancel run"}
          </Button>
        )}
        {mayOperate && !run.startedOnHost && !run.spec?.watch && (
          <Button
            size="xs"
            component={Link}
            href={`/runs/new?from=${run.group || run.id}`}
            variant="default"
            leftSection={<RotateCw size={14} />}
          >
            Run again
          </Button>
        )}
        {isReportDeleted && (
          <Text size="xs" c="dimmed">
            Report deleted
          </Text>
        )}
        {run.report && !isReportDeleted && (
          <Button
            size="xs"
            component={Link}
            href={`/reports/${run.report}`}
            rightSection={<ArrowRight size={15} />}
          >
            Open report
          </Button>
        )}
      </Group>
      <RunProgress run={run} />
      {run.members.length > 0 && <Members run={run} />}
      {warnings.map((warning, index) => (
        <Alert key={index} color="yellow" py="xs" icon={<TriangleAlert size={16} />}>
          {warning}
        </Alert>
      ))}
      <div className={classes.columns}>
        {!run.spec?.attach && <Output blocks={output} droppedLines={droppedLines} ended={ended} />}
        {run.spec && <RunFacts run={run} spec={run.spec} />}
      </div>
    </Stack>
  );
}

function RunProgress({ run }: { run: Run }) {
  const status = statusOf(run);
  const { progress, spec } = run;
  // Without a duration nobody knows how far a program has come.
  const plannedNs = spec?.durationNs
    ? (spec.attach && progress?.phase !== RunPhase.DELAYED ? 0n : spec.delayNs) + spec.durationNs
    : 0n;
  return (
    <Paper withBorder px="md" py="sm">
      <Group gap="sm" wrap="nowrap">
        <Group role="status" aria-label="State" gap="sm" wrap="nowrap" flex={1}>
          <StatusBadge status={status} />
          <Text size="sm" style={{ overflowWrap: "anywhere" }}>
            {status.detail}
          </Text>
        </Group>
        <Text size="sm" c="dimmed" style={{ fontVariantNumeric: "tabular-nums" }}>
          {figuresOf(run).join(" · ")}
        </Text>
      </Group>
      {progress && plannedNs > 0n && (
        <Progress
          aria-label="Capture"
          mt="sm"
          size="sm"
          value={Math.min(100, Number((progress.elapsedNs * 100n) / plannedNs))}
          transitionDuration={1000}
        />
      )}
    </Paper>
  );
}

function NoRun({ id, error }: { id: string; error?: Error }) {
  if (!error) return <LoadingRows height={72} />;
  if (!hasStatus(error, 404)) {
    return (
      <ErrorState title="The run did not load" error={error} retry={() => location.reload()} />
    );
  }
  return (
    <EmptyState icon={SearchX} title="Run not found" detail={`This server has no run “${id}”.`}>
      <Button component={Link} href="/runs" variant="default">
        See all runs
      </Button>
    </EmptyState>
  );
}
