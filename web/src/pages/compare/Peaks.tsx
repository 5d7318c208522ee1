import { Button, Divider, Group, Paper, Stack, Table, Text, Title } from "@mantine/core";
import { MemoryStick, TrendingUp } from "lucide-react";
import { useSeriesTags } from "../../api/comparisons";
import { IconLink } from "../../components/IconLink";
import { LongName } from "../../components/LongName";
import table from "../../components/table.module.css";
import { useViewParams } from "../../components/useViewParams";
import { formatBytes } from "../../format/units";
import type { Comparison, MemoryDifference } from "../../gen/warpline/v1/comparison_pb";
import { memoryHref, trendHref } from "../../model/links";
import {
  describeGrowth,
  directionOfGrowth,
  explainGrowth,
  formatBytesChange,
} from "../../model/peaks";
import { subjectOf } from "../../model/subjects";
import { Bar } from "./ChangeBar";
import classes from "./Compare.module.css";

const USUAL_SITES = 5;
const FIGURES = { Change: 104, "Of base": 92, Base: 96, New: 96 };

export function Peaks({ comparison }: { comparison: Comparison }) {
  const newId = comparison.newRuns[0]?.report ?? "";
  const tags = useSeriesTags(newId);
  if (comparison.peaks.length === 0) return null;
  return (
    <Stack component="section" aria-label="Memory" gap="sm" mt="xs">
      <Group gap="sm" align="baseline">
        <Title order={2} size="h4">
          Memory
        </Title>
        <Text size="xs" c="dimmed">
          The most that was allocated at once in the whole run, on the fullest GPU.
        </Text>
      </Group>
      {comparison.peaks.map((peak) => (
        <Peak
          key={peak.subject}
          peak={peak}
          sites={comparison.peakSites.filter(({ subject }) => subject === peak.subject)}
          newId={newId}
          tags={tags}
        />
      ))}
    </Stack>
  );
}

interface PeakProps {
  peak: MemoryDifference;
  sites: MemoryDifference[];
  newId: string;
  tags: string[];
}

function Peak({ peak, sites, newId, tags }: PeakProps) {
  const [params, change] = useViewParams();
  const { key, label } = subjectOf(peak.subject);
  const opened = params.getAll("all");
  const isOpen = opened.includes(key);
  return (
    <Paper role="group" aria-label={label} withBorder>
      <Group px="md" py={6} mih={42} gap="sm">
        <Title order={3} fz={14} miw={190}>
          {label}
        </Title>
        <Text fw={600}>
          {formatBytes(peak.baseBytes)}
          {peak.changeBytes !== 0n && ` → ${formatBytes(peak.newBytes)}`}
        </Text>
        <Text fw={600} className={classes.change} data-direction={directionOfGrowth(peak)}>
          {describeGrowth(peak)}
        </Text>
        <Text size="xs" c="dimmed" mr="auto">
          {explainGrowth(peak)}
        </Text>
        {sites.length > USUAL_SITES && (
          <Button
            variant="subtle"
            size="compact-xs"
            onClick={() =>
              change({ all: isOpen ? opened.filter((k) => k !== key) : [...opened, key] })
            }
          >
            {isOpen ? "Show fewer" : `Show ${sites.length}`} sites
          </Button>
        )}
        <IconLink href={memoryHref(newId)} label="See what the new run holds" icon={MemoryStick} />
        <IconLink href={trendHref(tags, peak.subject)} label="See its trend" icon={TrendingUp} />
      </Group>
      {sites.length > 0 && (
        <>
          <Divider />
          <Sites label={label} sites={isOpen ? sites : sites.slice(0, USUAL_SITES)} />
        </>
      )}
    </Paper>
  );
}

function Sites({ label, sites }: { label: string; sites: MemoryDifference[] }) {
  const scale = Math.max(1, ...sites.map(({ changeBytes }) => Math.abs(Number(changeBytes))));
  return (
    <Table.ScrollContainer minWidth={860} type="native">
      <Table
        className={table.table}
        aria-label={`${label} by site`}
        layout="fixed"
        highlightOnHover
      >
        <Table.Thead>
          <Table.Tr>
            <Table.Th>Site, at the peak</Table.Th>
            <Table.Th w={220} aria-label="Bar" />
            {Object.entries(FIGURES).map(([title, width]) => (
              <Table.Th key={title} w={width} className={table.number}>
                {title}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {sites.map((site, index) => (
            <Site key={index} site={site} scale={scale} />
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}

function Site({ site, scale }: { site: MemoryDifference; scale: number }) {
  const { name, baseBytes, newBytes, changeBytes, noiseBytes } = site;
  const direction = directionOfGrowth(site);
  const change = { className: `${table.number} ${classes.change}`, "data-direction": direction };
  return (
    <Table.Tr>
      <Table.Td>
        <div className={table.named}>
          <LongName name={name} isSymbol={false} />
        </div>
      </Table.Td>
      <Table.Td>
        <Bar
          change={Number(changeBytes) / scale}
          noise={Number(noiseBytes) / scale}
          direction={direction}
        />
      </Table.Td>
      <Table.Td {...change} fw={600}>
        {formatBytesChange(changeBytes)}
      </Table.Td>
      <Table.Td {...change}>{describeGrowth(site)}</Table.Td>
      <Table.Td className={table.number}>{baseBytes ? formatBytes(baseBytes) : "–"}</Table.Td>
      <Table.Td className={table.number}>{newBytes ? formatBytes(newBytes) : "–"}</Table.Td>
    </Table.Tr>
  );
}
