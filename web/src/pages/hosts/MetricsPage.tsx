import { Anchor, Stack, Text, Title } from "@mantine/core";
import { Link } from "wouter";
import { useHosts } from "../../api/hosts";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { usePageTitle } from "../../components/usePageTitle";
import { useViewParams } from "../../components/useViewParams";
import { NotFoundPage } from "../NotFoundPage";
import { MetricBrowser } from "./MetricBrowser";

export function MetricsPage({ name }: { name: string }) {
  usePageTitle(`Metrics of ${name}`);
  const [params, change] = useViewParams();
  const { data: hosts, error, refetch } = useHosts();
  const host = hosts?.find((one) => one.name === name);
  if (!host) {
    if (hosts) {
      return <NotFoundPage title="Host not found" detail={`This server has no host “${name}”.`} />;
    }
    if (error) return <ErrorState title="The hosts did not load" error={error} retry={refetch} />;
    return <LoadingRows height={64} />;
  }
  const valueOf = (key: string) => params.get(key) ?? "";
  return (
    <Stack maw={1120} mx="auto">
      <div>
        <Title size="h3" style={{ overflowWrap: "anywhere" }}>
          Metrics of {name}
        </Title>
        <Text size="sm" c="dimmed">
          What a counter run can measure on this{" "}
          <Anchor component={Link} href="/hosts" inherit>
            host
          </Anchor>
          , beside its set of metrics.
        </Text>
      </div>
      <MetricBrowser
        host={host}
        view={{ q: valueOf("q"), gpu: valueOf("gpu"), metric: valueOf("metric") }}
        onView={change}
      />
    </Stack>
  );
}
