import { Button, Group, Paper, Select, Stack, TagsInput, Title } from "@mantine/core";
import { SearchX, TrendingUp } from "lucide-react";
import { useState } from "react";
import { useNames } from "../../api/analysis";
import { useNewestWithTags, useTags, useTrend } from "../../api/comparisons";
import { Copyable } from "../../components/Copyable";
import { EmptyState } from "../../components/EmptyState";
import { ErrorState } from "../../components/ErrorState";
import { FilterInput } from "../../components/FilterInput";
import { LoadingRows } from "../../components/LoadingRows";
import { LoadMore } from "../../components/LoadMore";
import { Notes } from "../../components/Notes";
import { RangeInput } from "../../components/RangeInput";
import { usePageTitle } from "../../components/usePageTitle";
import { useViewParams } from "../../components/useViewParams";
import { countOf } from "../../format/units";
import { linkable } from "../../model/links";
import { comparedName, shownName, subjectOf, SUBJECTS, type TrendView } from "../../model/subjects";
import { entriesOf, mismatchesOf, pagingNotesOf } from "../../model/trend";
import { TrendChart } from "./TrendChart";
import { TrendTable } from "./TrendTable";

const OFFERED_TAGS = 8;

export function TrendPage() {
  usePageTitle("Trend");
  const [params] = useViewParams();
  const view: TrendView = {
    tags: params.getAll("tag"),
    subject: subjectOf(params.get("subject")).subject,
    name: params.get("name") ?? "",
    range: params.get("range") ?? "",
  };
  // A trend opens every report in it, so none is made unasked.
  const isAsked = params.has("tag") || params.has("subject");
  return (
    <Stack>
      <Title size="h3">Trend</Title>
      <Controls view={view} />
      {isAsked ? <Result view={view} /> : <Invitation />}
    </Stack>
  );
}

function Controls({ view }: { view: TrendView }) {
  const [, change] = useViewParams();
  const { key, table, isPeak } = subjectOf(view.subject);
  const tags = useTags();
  const newestId = useNewestWithTags(view.tags)?.id;
  const [wantsNames, setWantsNames] = useState(false);
  const names = useNames(table && wantsNames ? newestId : undefined, table ?? "");
  return (
    <Group role="search" aria-label="What to follow" gap="sm" align="flex-start">
      <TagsInput
        size="xs"
        flex="0 1 360px"
        label="Reports with the tags"
        placeholder={view.tags.length > 0 ? undefined : "Any; or a tag such as branch=main"}
        data={tags.map(({ tag }) => tag)}
        limit={50}
        splitChars={[]}
        comboboxProps={{ shadow: "md" }}
        value={view.tags}
        onChange={(tag) => change({ tag, point: "" })}
      />
      <Select
        size="xs"
        w={190}
        label="Figure"
        allowDeselect={false}
        maxDropdownHeight={440}
        data={SUBJECTS.map(({ key, label }) => ({ value: key, label }))}
        value={key}
        onChange={(subject) => change({ subject: subject ?? "", name: "" })}
      />
      {table && (
        <FilterInput
          flex="1 1 280px"
          label="Name"
          placeholder="All of them; or a name, or a part of several names"
          data={[...new Set(names.map((name) => linkable(comparedName(view.subject, name))))]}
          renderOption={({ option }) => shownName(view.subject, option.value)}
          value={view.name}
          onFocus={() => setWantsNames(true)}
          onCommit={(name) => change({ name })}
        />
      )}
      {!isPeak && (
        <RangeInput
          reportId={newestId}
          w={200}
          label="Range to take as the step"
          placeholder="The step is found"
          value={view.range}
          onCommit={(range) => change({ range })}
        />
      )}
    </Group>
  );
}

function Invitation() {
  const [, change] = useViewParams();
  const tags = useTags().filter(({ count }) => count > 1);
  return (
    <Paper withBorder>
      <EmptyState
        icon={TrendingUp}
        title="Follow a time or a peak from run to run"
        detail="A tag picks the runs of one program. The step, a kernel or a range is then timed in each, or its peak of memory is read."
      >
        {tags.length === 0 && (
          <Copyable text="warpline profile --tag branch=main -- ./app" what="command" />
        )}
        <Group gap="xs" justify="center" maw={720}>
          {tags.slice(0, OFFERED_TAGS).map(({ tag, count }) => (
            <Button key={tag} variant="default" size="xs" onClick={() => change({ tag })}>
              {tag} ({count})
            </Button>
          ))}
          <Button variant="subtle" size="xs" onClick={() => change({ subject: SUBJECTS[0].key })}>
            Use all reports
          </Button>
        </Group>
      </EmptyState>
    </Paper>
  );
}

function Result({ view }: { view: TrendView }) {
  const query = useTrend(view);
  const pages = query.data?.pages.map(({ points }) => points) ?? [];
  const entries = entriesOf(pages.flat());
  if (entries.length === 0 && !query.hasNextPage) {
    return (
      <Paper withBorder>
        {query.error ? (
          <ErrorState title="The trend did not load" error={query.error} retry={query.refetch} />
        ) : query.data ? (
          <EmptyState
            icon={SearchX}
            color="gray"
            title="No report matches"
            detail={
              view.tags.length > 0
                ? `No report has ${view.tags.join(" and ")}.`
                : "This server has no reports yet."
            }
          />
        ) : (
          <LoadingRows height={64} />
        )}
      </Paper>
    );
  }
  const count = countOf(entries.length, "report");
  return (
    <>
      <Notes notes={[...mismatchesOf(entries), ...pagingNotesOf(view, pages)]} />
      <TrendChart view={view} entries={entries} />
      <Paper withBorder>
        <TrendTable entries={entries} view={view} />
        <LoadMore query={query} shown={query.hasNextPage ? `The newest ${count}` : count} />
      </Paper>
    </>
  );
}
