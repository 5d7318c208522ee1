import {
  Accordion,
  Button,
  Chip,
  CopyButton,
  Group,
  Highlight,
  Loader,
  NativeSelect,
  Paper,
  Text,
} from "@mantine/core";
import { SearchX } from "lucide-react";
import { useState } from "react";
import { useMetrics, useSuffixes } from "../../api/metrics";
import { EmptyState } from "../../components/EmptyState";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { LoadMore } from "../../components/LoadMore";
import { SearchInput } from "../../components/SearchInput";
import { asSentence } from "../../format/sentence";
import { countOf, formatCount } from "../../format/units";
import type { Host } from "../../gen/warpline/v1/api_pb";
import { numberOfGpu } from "../../model/report";
import classes from "./hosts.module.css";

/** A counter has over forty suffixes, and these serve most needs. */
const USUAL_SUFFIXES = [
  ".sum",
  ".avg",
  ".max",
  ".pct",
  ".ratio",
  ".sum.per_second",
  ".avg.per_cycle_active",
  ".avg.pct_of_peak_sustained_active",
  ".avg.pct_of_peak_sustained_elapsed",
];

export interface MetricView {
  q: string;
  gpu: string;
  /** The one that is unfolded. */
  metric: string;
}

interface Props {
  host?: Host;
  view: MetricView;
  onView: (change: Partial<MetricView>) => void;
  /** Full names to choose from. Without it, a click copies one. */
  choice?: { metrics: string[]; toggle: (name: string) => void };
}

export function MetricBrowser(props: Props) {
  const { host, view, onView } = props;
  const gpus = host?.info?.gpus ?? [];
  return (
    <Paper withBorder>
      <Group role="search" p="sm" gap="xs">
        <SearchInput
          flex="1 1 240px"
          data-autofocus
          aria-label="Search metrics"
          placeholder="Search names and descriptions, as in: dram bytes"
          value={view.q}
          onSearch={(q) => onView({ q })}
        />
        {gpus.some(({ name }) => name !== gpus[0]?.name) && (
          <NativeSelect
            aria-label="GPU"
            data={gpus.map((gpu) => ({
              value: gpu.uuid || numberOfGpu(gpu),
              label: `GPU ${numberOfGpu(gpu)}: ${gpu.name}`,
            }))}
            value={view.gpu}
            onChange={({ currentTarget }) => onView({ gpu: currentTarget.value })}
          />
        )}
      </Group>
      <MetricList {...props} />
    </Paper>
  );
}

function MetricList(props: Props) {
  const { host, view, onView, choice } = props;
  const query = useMetrics(host?.name ?? "", view.gpu, view.q);
  const pages = query.data?.pages ?? [];
  if (!pages[0]) {
    return query.error ? (
      <ErrorState title="The metrics did not load" error={query.error} retry={query.refetch} />
    ) : (
      <LoadingRows height={44} />
    );
  }
  const { gpu, chip, total } = pages[0];
  const metrics = pages.flatMap((page) => page.metrics);
  if (metrics.length === 0) {
    const detail = "Each word must occur in a metric's name or description.";
    return <EmptyState icon={SearchX} color="gray" title="No metric matches" detail={detail} />;
  }
  const words = view.q.split(/\s+/).filter(Boolean);
  const part = query.hasNextPage ? `${formatCount(metrics.length)} of ` : "";
  return (
    <>
      <Accordion
        className={classes.metrics}
        mah={choice && "55vh"}
        chevronPosition="left"
        transitionDuration={0}
        value={view.metric || null}
        onChange={(metric) => onView({ metric: metric ?? "" })}
      >
        {metrics.map(({ name, description, kind, unit }) => (
          <Accordion.Item key={name} value={name}>
            <Accordion.Control>
              <Group component="span" gap="xs" justify="space-between" style={{ rowGap: 0 }}>
                <Highlight span highlight={words} ff="monospace" fz={12.5} fw={600}>
                  {name}
                </Highlight>
                <Text span size="xs" c="dimmed">
                  {[kind, unit].filter(Boolean).join(" · ")}
                </Text>
              </Group>
              <Highlight span highlight={words} fz={13} c="dimmed" display="block">
                {description}
              </Highlight>
            </Accordion.Control>
            <Accordion.Panel>
              {name === view.metric && <Suffixes {...props} name={name} />}
            </Accordion.Panel>
          </Accordion.Item>
        ))}
      </Accordion>
      <LoadMore query={query} shown={`${part}${countOf(total, "metric")} of ${gpu} (${chip})`} />
    </>
  );
}

function Suffixes({ host, view, choice, name }: Props & { name: string }) {
  const { data: suffixes, error } = useSuffixes(host?.name ?? "", view.gpu, name);
  const [showsAll, setShowsAll] = useState(false);
  if (error) {
    return (
      <Text role="alert" size="xs" c="var(--mantine-color-error)">
        {asSentence(error.message)}
      </Text>
    );
  }
  if (!suffixes) return <Loader size="xs" aria-label="Loading" />;
  const usual = USUAL_SUFFIXES.filter((suffix) => suffixes.includes(suffix));
  const others = suffixes.filter((suffix) => !usual.includes(suffix)).sort();
  const shown = showsAll || usual.length === 0 ? [...usual, ...others] : usual;
  return (
    <Group role="group" aria-label="Suffixes" gap={4} ff="monospace" className={classes.suffixes}>
      <Text size="xs" c="dimmed" w="100%" ff="text">
        {suffixes.length === 0
          ? "The host names no suffix for this metric."
          : `A run asks for the name with a suffix. ${choice ? "Choose any." : "Click one to copy both."}`}
      </Text>
      {shown.map((suffix) =>
        choice ? (
          <Chip
            key={suffix}
            size="xs"
            radius="sm"
            checked={choice.metrics.includes(name + suffix)}
            onChange={() => choice.toggle(name + suffix)}
          >
            {suffix}
          </Chip>
        ) : (
          <CopyButton key={suffix} value={name + suffix}>
            {({ copied, copy }) => (
              <Button
                size="compact-xs"
                radius="sm"
                fw={400}
                variant={copied ? "filled" : "default"}
                title={copied ? "Copied" : `Copy ${name}${suffix}`}
                onClick={copy}
              >
                {suffix}
              </Button>
            )}
          </CopyButton>
        ),
      )}
      {shown.length < suffixes.length && (
        <Button size="compact-xs" variant="subtle" ff="text" onClick={() => setShowsAll(true)}>
          {others.length} more
        </Button>
      )}
    </Group>
  );
}
