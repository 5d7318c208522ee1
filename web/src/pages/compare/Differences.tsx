import { Button, Divider, Group, Paper, Stack, Switch, Table, Text, Title } from "@mantine/core";
import { ChartGantt, TrendingUp } from "lucide-react";
import { useSeriesTags } from "../../api/comparisons";
import { IconLink } from "../../components/IconLink";
import { LongName } from "../../components/LongName";
import table from "../../components/table.module.css";
import { useViewParams } from "../../components/useViewParams";
import { shortenSymbol } from "../../format/symbol";
import { formatCount, formatDuration } from "../../format/units";
import {
  Subject,
  Trend,
  type Comparison,
  type Difference,
} from "../../gen/warpline/v1/comparison_pb";
import {
  describeChange,
  describeCounts,
  directionOf,
  formatChange,
  hasSteps,
  scaleOf,
} from "../../model/differences";
import { searchHref, trendHref } from "../../model/links";
import { searchText, subjectOf } from "../../model/subjects";
import { ChangeBar, ChangeBarLegend } from "./ChangeBar";
import classes from "./Compare.module.css";

const KINDS = [
  [Subject.RENDER_PASS, "Render passes"],
  [Subject.KERNEL, "Kernels"],
  [Subject.COPY, "Copies"],
  [Subject.RANGE, "Ranges"],
  [Subject.OPERATOR, "Operators"],
  [Subject.CALL, "Calls"],
] as const;

const isGpuWork = (subject: Subject) =>
  subject === Subject.KERNEL || subject === Subject.RENDER_PASS || subject === Subject.COPY;

const USUAL_ROWS = 8;
const MOST_ROWS = 500;

interface Context {
  baseId: string;
  newId: string;
  tags: string[];
  range: string;
}

export function Differences({ comparison, range }: { comparison: Comparison; range: string }) {
  const [params, change] = useViewParams();
  const [baseId = "", newId = ""] = [comparison.baseRuns[0]?.report, comparison.newRuns[0]?.report];
  const tags = useSeriesTags(newId);
  const listed = comparison.differences.filter(
    (one) => params.has("noise") || directionOf(one) !== "noise",
  );
  return (
    <Stack component="section" aria-label="Differences" gap="sm" mt="xs">
      <Group gap="sm" align="baseline">
        <Title order={2} size="h4">
          Differences
        </Title>
        <Text size="xs" c="dimmed" mr="auto">
          In {hasSteps(comparison) ? "the mean step" : "the whole run"}, largest first. Kernels and
          copies share one scale, and the rest another.
        </Text>
        <ChangeBarLegend />
        <Switch
          size="xs"
          ml="md"
          style={{ alignSelf: "center" }}
          label="Show changes within the noise"
          checked={params.has("noise")}
          onChange={(event) => change({ noise: event.currentTarget.checked ? "1" : "" })}
        />
      </Group>
      {KINDS.map(([subject, title]) => (
        <Kind
          key={subject}
          title={title}
          differences={comparison.differences.filter((one) => one.subject === subject)}
          scaleNs={scaleOf(listed.filter((one) => isGpuWork(one.subject) === isGpuWork(subject)))}
          context={{ baseId, newId, tags, range }}
        />
      ))}
    </Stack>
  );
}

interface KindProps {
  title: string;
  differences: Difference[];
  scaleNs: number;
  context: Context;
}

function Kind({ title, differences, scaleNs, context }: KindProps) {
  const [params, change] = useViewParams();
  if (!differences[0]) return null;
  const { key } = subjectOf(differences[0].subject);
  const changed = differences.filter((one) => directionOf(one) !== "noise");
  const wanted = params.has("noise") ? differences : changed;
  const opened = params.getAll("all");
  const isOpen = opened.includes(key);
  const shown = wanted.slice(0, isOpen ? MOST_ROWS : USUAL_ROWS);
  return (
    <Paper withBorder>
      <Group px="md" mih={42} gap="sm">
        <Title order={3} fz={14}>
          {title}
        </Title>
        <Text size="xs" c="dimmed" mr="auto">
          {formatCount(changed.length)} of {formatCount(differences.length)} changed beyond the
          noise
          {shown.length < wanted.length && `; the first ${shown.length} are shown`}
        </Text>
        {wanted.length > USUAL_ROWS && (
          <Button
            variant="subtle"
            size="compact-xs"
            onClick={() =>
              change({ all: isOpen ? opened.filter((k) => k !== key) : [...opened, key] })
            }
          >
            {isOpen ? "Show fewer" : `Show ${Math.min(wanted.length, MOST_ROWS)}`}{" "}
            {title.toLowerCase()}
          </Button>
        )}
      </Group>
      {shown.length > 0 && (
        <>
          <Divider />
          <Table.ScrollContainer minWidth={1040} type="native">
            <Table className={table.table} aria-label={title} layout="fixed" highlightOnHover>
              <Table.Thead>
                <Table.Tr>
                  <Table.Th>Name</Table.Th>
                  <Table.Th w={220} aria-label="Bar" />
                  {Object.entries({
                    Change: 92,
                    "Of base": 88,
                    Noise: 72,
                    Base: 84,
                    New: 84,
                    Count: 124,
                  }).map(([label, width]) => (
                    <Table.Th key={label} w={width} className={table.number}>
                      {label}
                    </Table.Th>
                  ))}
                </Table.Tr>
              </Table.Thead>
              <Table.Tbody>
                {shown.map((difference, index) => (
                  <Row key={index} difference={difference} scaleNs={scaleNs} {...context} />
                ))}
              </Table.Tbody>
            </Table>
          </Table.ScrollContainer>
        </>
      )}
    </Paper>
  );
}

function Row(props: Context & { difference: Difference; scaleNs: number }) {
  const { difference, scaleNs, baseId, newId, tags, range } = props;
  const { subject, name, trend, baseNames, newNames } = difference;
  const [appeared, vanished] = [trend === Trend.APPEARED, trend === Trend.VANISHED];
  const direction = directionOf(difference);
  const isFamily = baseNames.length + newNames.length > 0;
  // A family's title is no event's name.
  const member = (vanished ? baseNames : newNames)[0];
  const text = member ?? searchText(subject, name);
  const change = { className: `${table.number} ${classes.change}`, "data-direction": direction };
  return (
    <Table.Tr>
      <Table.Td>
        <div className={table.named}>
          <LongName name={name} isSymbol={subject === Subject.KERNEL} />
          <IconLink
            href={searchHref(vanished ? baseId : newId, text)}
            label={`Find on the ${vanished ? "base" : "new"} timeline`}
            icon={ChartGantt}
          />
          <IconLink
            href={trendHref(tags, subject, member ?? name, range)}
            label={isFamily ? "See the trend of its longest kernel" : "See its trend"}
            icon={TrendingUp}
          />
        </div>
        {isFamily && (
          <>
            <Members side="Base" names={baseNames} />
            <Members side="New" names={newNames} />
          </>
        )}
      </Table.Td>
      <Table.Td>
        <ChangeBar difference={difference} scaleNs={scaleNs} />
      </Table.Td>
      <Table.Td {...change} fw={600}>
        {direction === "noise" && <span title="Within the noise">~ </span>}
        {formatChange(difference.changeNs)}
      </Table.Td>
      <Table.Td {...change}>{describeChange(difference)}</Table.Td>
      <Table.Td className={table.number} c="dimmed">
        {!appeared && !vanished && `±${difference.noisePercent.toFixed(1)}%`}
      </Table.Td>
      <Table.Td className={table.number}>
        {appeared ? "–" : formatDuration(difference.baseNs)}
      </Table.Td>
      <Table.Td className={table.number}>
        {vanished ? "–" : formatDuration(difference.newNs)}
      </Table.Td>
      <Table.Td className={table.number}>{describeCounts(difference)}</Table.Td>
    </Table.Tr>
  );
}

function Members({ side, names }: { side: string; names: string[] }) {
  if (names.length === 0) return null;
  return (
    <Text fz={11.5} c="dimmed" truncate title={names.join("\n")}>
      {side}: {names.map(shortenSymbol).join(", ")}
    </Text>
  );
}
