import { Box, Button, Checkbox, Divider, Group, SegmentedControl } from "@mantine/core";
import { FilterInput } from "../../components/FilterInput";
import { RangeInput } from "../../components/RangeInput";
import { useViewParams } from "../../components/useViewParams";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { summaryOf } from "../../model/report";
import { ThreadPicker } from "./ThreadPicker";
import { NARROWING_KEYS, timeOf, TIMES } from "./view";

interface Props {
  report: Report;
  hasPython: boolean;
  /** The parameter that cannot be read. */
  invalid?: string;
}

export function Filters({ report, hasPython, invalid }: Props) {
  const [params, change] = useViewParams();
  const summary = summaryOf(report);
  const field = (key: string) => ({
    value: params.get(key) ?? "",
    error: key === invalid,
    onCommit: (value: string) => change({ [key]: value }),
  });
  const option = (key: string, label: string, isOffered = true) =>
    (isOffered || params.has(key)) && (
      <Checkbox
        size="xs"
        radius="sm"
        label={label}
        checked={params.has(key)}
        onChange={({ currentTarget }) => change({ [key]: currentTarget.checked ? "1" : "" })}
      />
    );
  return (
    <Group role="search" aria-label="Filters" gap="6px 12px" px="lg" py={8}>
      <SegmentedControl
        size="xs"
        p={2}
        aria-label="Time to count"
        data={TIMES.map(({ value, label }) => ({ value, label }))}
        value={timeOf(params, summary.cpuSampleCount > 0n).value}
        onChange={(time) => change({ time })}
      />
      {option("idle", "Only while the GPU was idle", summary.headline !== undefined)}
      <Divider orientation="vertical" my={4} />
      {option("python", "Python only", hasPython)}
      {option("lines", "By line")}
      {option("by_thread", "By thread")}
      <Box flex={1} />
      <Group gap={6}>
        {NARROWING_KEYS.some((key) => params.has(key)) && <ClearFilters />}
        {(summary.rangeCount > 0n || params.has("in")) && (
          <RangeInput
            reportId={report.id}
            aria-label="In range"
            placeholder="In any range"
            w={130}
            {...field("in")}
          />
        )}
        <FilterInput aria-label="From time" placeholder="From, as 1s" w={128} {...field("from")} />
        <FilterInput aria-label="To time" placeholder="To, as 2.5s" w={128} {...field("to")} />
        <ThreadPicker reportId={report.id} />
      </Group>
    </Group>
  );
}

function ClearFilters() {
  const [, change] = useViewParams();
  return (
    <Button
      size="xs"
      variant="subtle"
      color="gray"
      px={8}
      aria-label="Clear the filters"
      onClick={() => change(Object.fromEntries(NARROWING_KEYS.map((key) => [key, ""])))}
    >
      Clear
    </Button>
  );
}
