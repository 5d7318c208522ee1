import { Alert, Paper, Stack, Title } from "@mantine/core";
import { Eye, Info, TriangleAlert } from "lucide-react";
import { useHosts } from "../../api/hosts";
import { useMayOperate } from "../../api/session";
import { EmptyState } from "../../components/EmptyState";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { usePageTitle } from "../../components/usePageTitle";
import { useViewParams } from "../../components/useViewParams";
import type { RunSpec } from "../../gen/warpline/v1/run_pb";
import { NoHosts } from "../hosts/NoHosts";
import { AttachAgain } from "./AttachAgain";
import { presetOf } from "./counters";
import { draftOf, withImpliedParts } from "./draft";
import { RunForm } from "./RunForm";
import classes from "./runs.module.css";
import { useEarlierRun } from "./useEarlierRun";

/** `?from=` names a run or a report to start from, `?host=` hosts; see also `presetOf`. */
export function NewRunPage() {
  usePageTitle("New run");
  const [params] = useViewParams();
  if (!useMayOperate()) {
    return (
      <EmptyState
        icon={Eye}
        title="Viewers cannot start runs"
        detail="An admin can give you an operator's token."
      />
    );
  }
  return (
    <Stack className={classes.form}>
      <Title size="h3">New run</Title>
      <NewRun key={params.toString()} params={params} />
    </Stack>
  );
}

/** An earlier run, with what the address adds to it. */
function adjusted(spec: RunSpec, params: URLSearchParams): RunSpec {
  return {
    ...spec,
    ...(params.get("sample") === "cpu" && { sampleCpu: true }),
    ...(params.get("trace") === "memory" && {
      trace: withImpliedParts([...spec.trace, "memory"]),
      backtrace: true,
    }),
  };
}

function NewRun({ params }: { params: URLSearchParams }) {
  const hosts = useHosts();
  const earlier = useEarlierRun(params.get("from") ?? "");
  if (!hosts.data?.length || (earlier.isLoading && !earlier.isFetched)) {
    return (
      <Paper withBorder>
        {hosts.data?.length === 0 ? (
          <NoHosts />
        ) : hosts.error ? (
          <ErrorState title="The hosts did not load" error={hosts.error} retry={hosts.refetch} />
        ) : (
          <LoadingRows height={64} />
        )}
      </Paper>
    );
  }
  const spec = earlier.data?.spec && adjusted(earlier.data.spec, params);
  if (earlier.data && spec?.attach) {
    const ranOn = earlier.data.hosts;
    return (
      <AttachAgain host={ranOn.length > 1 ? "" : ranOn.join()} spec={spec} target={spec.attach} />
    );
  }
  return (
    <>
      {earlier.error && (
        <Alert color="yellow" py="xs" icon={<TriangleAlert size={16} />}>
          The form could not be filled in: {earlier.error.message}
        </Alert>
      )}
      {earlier.data?.fromFile && (
        <Alert role="note" py="xs" icon={<Info size={16} />}>
          Filled in from an imported file, which holds no variables or options. Read the command
          before you run it.
        </Alert>
      )}
      <RunForm
        hosts={hosts.data}
        wantedHosts={params.get("host")?.split(",") ?? earlier.data?.hosts ?? []}
        initial={{ ...draftOf(spec), ...presetOf(params) }}
        earlierId={earlier.data?.reportId}
      />
    </>
  );
}
