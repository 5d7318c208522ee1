import { ActionIcon, Button, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { ArrowLeftRight, GitCompareArrows } from "lucide-react";
import { useComparison, useRecentReports } from "../../api/comparisons";
import { useReport } from "../../api/reports";
import { EmptyState } from "../../components/EmptyState";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { Notes } from "../../components/Notes";
import { RangeInput } from "../../components/RangeInput";
import { usePageTitle } from "../../components/usePageTitle";
import { useViewParams } from "../../components/useViewParams";
import { formatAge, dateOf } from "../../format/dates";
import { nameOf, reportBefore } from "../../model/report";
import classes from "./Compare.module.css";
import { Conclusion } from "./Conclusion";
import { Differences } from "./Differences";
import { Peaks } from "./Peaks";
import { Side } from "./Side";

export function ComparePage() {
  usePageTitle("Compare");
  const [params, change] = useViewParams();
  const [base, next] = [params.getAll("base"), params.getAll("new")];
  const range = params.get("range") ?? "";
  return (
    <Stack>
      <Group gap="xs">
        <Title size="h3" mr="auto">
          Compare
        </Title>
        <Text component="label" htmlFor="step-range" size="xs">
          Range to take as the step
        </Text>
        <RangeInput
          reportId={next[0]}
          id="step-range"
          placeholder="The step is found"
          w={200}
          value={range}
          onCommit={(range) => change({ range })}
        />
      </Group>
      <div className={classes.sides}>
        <Side title="Base" reports={base} onChange={(base) => change({ base })} />
        <ActionIcon
          variant="default"
          size="lg"
          radius="xl"
          aria-label="Swap the sides"
          title="Swap the sides"
          onClick={() => change({ base: next, new: base })}
        >
          <ArrowLeftRight size={16} />
        </ActionIcon>
        <Side title="New" reports={next} onChange={(ids) => change({ new: ids })} />
      </div>
      {base.length > 0 && next.length > 0 ? (
        <Result base={base} next={next} range={range} />
      ) : (
        <Invitation newId={next[0]} onBase={(base) => change({ base })} />
      )}
    </Stack>
  );
}

function Invitation({ newId, onBase }: { newId?: string; onBase: (id: string) => void }) {
  const earlier = reportBefore(useRecentReports().data ?? [], useReport(newId).data?.id);
  return (
    <Paper withBorder>
      <EmptyState
        icon={GitCompareArrows}
        title={newId ? "Choose a report to compare with" : "Choose two reports"}
        detail="One step is compared with one step, so the runs may differ in length, and warm-up does not count."
      >
        {earlier && (
          <Button variant="light" maw="100%" onClick={() => onBase(earlier.id)}>
            Use “{nameOf(earlier)}”, {formatAge(dateOf(earlier.createdUnixNs))}
          </Button>
        )}
      </EmptyState>
    </Paper>
  );
}

function Result({ base, next, range }: { base: string[]; next: string[]; range: string }) {
  const { data: comparison, error, refetch } = useComparison(base, next, range);
  if (!comparison) {
    return (
      <Paper withBorder>
        {error ? (
          <ErrorState title="The reports were not compared" error={error} retry={refetch} />
        ) : (
          <LoadingRows height={56} />
        )}
      </Paper>
    );
  }
  const hasTimes = comparison.totals.length + comparison.differences.length > 0;
  return (
    <>
      <Notes notes={comparison.notes} />
      {hasTimes && <Conclusion comparison={comparison} />}
      <Peaks comparison={comparison} />
      {hasTimes && <Differences comparison={comparison} range={range} />}
    </>
  );
}
