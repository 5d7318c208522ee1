import { Box, Group, Tabs, Text } from "@mantine/core";
import { Flame, Funnel } from "lucide-react";
import { useMemo, type ReactNode } from "react";
import { useFlame } from "../../api/flame";
import { EmptyState } from "../../components/EmptyState";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { Notes } from "../../components/Notes";
import { SearchInput } from "../../components/SearchInput";
import { useViewParams } from "../../components/useViewParams";
import { formatDuration } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { FlameTime } from "../../gen/warpline/v1/flame_pb";
import { hasCpuStacks, summaryOf } from "../../model/report";
import { BaselinePicker } from "../kernels/Baseline";
import { CallTable } from "./CallTable";
import classes from "./cpu.module.css";
import { formatShare } from "./figures";
import { Filters } from "./Filters";
import { FlameGraph } from "./FlameGraph";
import { Footer } from "./Footer";
import { NoSamples } from "./NoSamples";
import { search, type Matches } from "./search";
import { Tree } from "./tree";
import { readRequest, viewOf, VIEWS } from "./view";

/** Fills its parent, which must have a definite height. */
export function CpuTab({ report }: { report: Report }) {
  return hasCpuStacks(report) ? <Stacks report={report} /> : <NoSamples report={report} />;
}

function Stacks({ report }: { report: Report }) {
  const [params, change] = useViewParams();
  const view = viewOf(params);
  const text = params.get("q") ?? "";
  const { request, problem } = readRequest(
    report.id,
    summaryOf(report).cpuSampleCount > 0n,
    params,
  );
  const { data, dataUpdatedAt, error, refetch, isPlaceholderData } = useFlame(request);
  // The last answer stands in for the next only if it has the same side up.
  const answer = data && data.request.bottomUp === request?.bottomUp ? data : undefined;
  const tree = useMemo(() => answer && new Tree(answer.flame, answer.request.byLine), [answer]);
  const matches = useMemo(() => tree && search(tree, text), [tree, text]);

  function content(): ReactNode {
    if (problem) {
      return (
        <EmptyState
          icon={Funnel}
          color="yellow"
          title="A filter cannot be read"
          detail={problem.message}
        />
      );
    }
    if (error)
      return <ErrorState title="The call stacks did not load" error={error} retry={refetch} />;
    if (!tree) return <LoadingRows height={28} />;
    if (tree.totalNs === 0 && (view === "graph" || tree.baselineTotalNs === 0)) {
      return <NoTime time={answer?.request.time} />;
    }
    if (view === "graph") return <FlameGraph tree={tree} matches={matches} />;
    return (
      <CallTable
        key={[view, text, dataUpdatedAt].join()}
        tree={tree}
        matches={matches}
        view={view}
      />
    );
  }

  return (
    <Tabs
      className={classes.root}
      value={view}
      onChange={(value) => change({ view: value === "graph" ? "" : (value ?? ""), sort: "" })}
    >
      <Filters report={report} hasPython={data?.flame.hasPython ?? false} invalid={problem?.key} />
      <Group className={classes.bar} gap="0 12px" px="lg">
        <Tabs.List className={classes.views}>
          {VIEWS.map(({ value, label }) => (
            <Tabs.Tab key={value} value={value} h={42} px={12} fz={13} fw={500}>
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        <SearchInput
          size="xs"
          w={260}
          aria-label="Search functions"
          placeholder="Function, file or library"
          value={text}
          onSearch={(q) => change({ q })}
        />
        <Text role="status" size="xs" c="dimmed">
          {tree && matches && describeMatches(tree, matches)}
        </Text>
        <Box ml="auto">
          <BaselinePicker reportId={report.id} />
        </Box>
      </Group>
      {tree && tree.flame.notes.length > 0 && (
        <div className={classes.notes}>
          <Notes notes={tree.flame.notes} />
        </div>
      )}
      <Tabs.Panel value={view} className={classes.content} aria-busy={isPlaceholderData}>
        {content()}
      </Tabs.Panel>
      {tree && <Footer tree={tree} view={view} />}
    </Tabs>
  );
}

function describeMatches(tree: Tree, { outermost, totalNs }: Matches): string {
  // Calls that were left out of the tree may match too.
  const isPartial = tree.flame.omittedBelowNs > 0;
  if (outermost.length === 0) return isPartial ? "No match among the larger calls" : "No match";
  const share = `${formatShare(totalNs, tree.totalNs)} of all, ${formatDuration(totalNs)}`;
  return `Matches take ${isPartial ? "at least " : ""}${share}`;
}

function NoTime({ time }: { time?: FlameTime }) {
  const [title, detail] =
    time === FlameTime.RUNNING
      ? [
          "No samples here",
          "No thread ran within these filters. Choose Blocked to see where the threads waited.",
        ]
      : [
          "No time here",
          "Nothing passes these filters. Blocked time comes from sampling and from OS runtime calls.",
        ];
  return <EmptyState icon={Flame} color="gray" title={title} detail={detail} />;
}
