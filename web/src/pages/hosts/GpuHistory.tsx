import { Group, Paper, SegmentedControl, SimpleGrid, Tabs, Text, Title } from "@mantine/core";
import { lazy, Suspense } from "react";
import { useHistory } from "../../api/history";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { Notes } from "../../components/Notes";
import { Prose } from "../../components/Prose";
import { useViewParams } from "../../components/useViewParams";
import { formatDuration, formatPercent } from "../../format/units";
import type { Host } from "../../gen/warpline/v1/api_pb";
import type { HostHistory } from "../../gen/warpline/v1/live_pb";
import { latestOf, panelsOf, spanOf, spansWithin } from "./history";

// The chart library is large, and most hosts keep no history.
const HistoryChart = lazy(async () => ({ default: (await import("./HistoryChart")).HistoryChart }));

/** `?span=` is in seconds, and `?gpu=` a GPU's number. */
export function GpuHistory({ host }: { host: Host }) {
  const [params, change] = useViewParams();
  const span = spanOf(params.get("span"));
  const query = useHistory(host.name, span.seconds, host.online);
  const history = host.online ? query.data : undefined;
  return (
    <>
      <Paper component="section" aria-label="GPU history" withBorder>
        <Group px="md" py="sm" gap="xs">
          <Title order={2} size="h5" flex={1}>
            GPU history
          </Title>
          {history?.enabled && (
            <SegmentedControl
              aria-label="Span"
              size="xs"
              data={spansWithin(history.keptNs).map(({ label, seconds }) => ({
                label,
                value: String(seconds),
              }))}
              value={String(span.seconds)}
              onChange={(seconds) => change({ span: seconds })}
            />
          )}
        </Group>
        {!host.online ? (
          <Remark text="The host is offline, and its history is in its agent." />
        ) : query.error ? (
          <ErrorState title="The history did not load" error={query.error} retry={query.refetch} />
        ) : !history ? (
          <LoadingRows height={44} />
        ) : !history.enabled ? (
          <Remark text={history.notes.join(" ")} />
        ) : (
          <Charts history={history} />
        )}
      </Paper>
      {history?.enabled && <Notes notes={history.notes} />}
    </>
  );
}

function Remark({ text }: { text: string }) {
  return (
    <Text size="sm" c="dimmed" px="md" pb="md">
      <Prose text={text} />
    </Text>
  );
}

function Charts({ history }: { history: HostHistory }) {
  const [params, change] = useViewParams();
  const shown =
    history.gpus.find(({ gpu }) => String(gpu?.id) === params.get("gpu")) ?? history.gpus[0];
  if (!shown) return <Remark text="No GPU has been sampled yet." />;
  const number = String(shown.gpu?.id);
  return (
    <Tabs value={number} onChange={(gpu) => change({ gpu: gpu ?? "" })}>
      <Tabs.List px="md">
        {history.gpus.map(({ gpu, series }) => {
          const active = latestOf(series.find(({ gauge }) => gauge?.key === "gpu_active"));
          return (
            <Tabs.Tab key={gpu?.id} value={String(gpu?.id)} title={gpu?.name}>
              GPU {gpu?.id}
              <Text span size="xs" c="dimmed">
                {active !== undefined && ` ${formatPercent(active)}`}
              </Text>
            </Tabs.Tab>
          );
        })}
      </Tabs.List>
      <Tabs.Panel value={number} p="md">
        <Suspense fallback={<LoadingRows height={44} />}>
          <SimpleGrid cols={{ sm: 2, lg: 3 }} spacing="xl" verticalSpacing="md">
            {panelsOf(shown).map((panel) => (
              <HistoryChart key={panel.title + panel.unit} history={history} panel={panel} />
            ))}
          </SimpleGrid>
        </Suspense>
        <Text size="xs" c="dimmed" mt="sm">
          {shown.gpu?.name}. Each point is a mean over {formatDuration(history.stepNs)}, and the
          band spans the first line’s extremes.
        </Text>
      </Tabs.Panel>
    </Tabs>
  );
}
