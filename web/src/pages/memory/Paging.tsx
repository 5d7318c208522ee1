import { Table } from "@mantine/core";
import { ChartGantt } from "lucide-react";
import { FigureRow } from "../../components/FigureRow";
import { IconLink } from "../../components/IconLink";
import { Section } from "../../components/Section";
import table from "../../components/table.module.css";
import { formatBytes, formatCount } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import type { PagedAllocation, Paging, PagingFigures } from "../../gen/warpline/v1/memory_pb";
import { formatInstant } from "../../timeline/ticks";
import { PAGING_COLOR } from "./colors";
import { migratedBytes, pagingFigures, type Fact } from "./describe";
import { timelineAt } from "./links";
import classes from "./memory.module.css";
import { Share, SiteRow } from "./Site";
import { MOST_ROWS } from "./view";

/** An optional one is left out while its total is 0. */
const COLUMNS = [
  { title: "To the GPU", key: "toGpuBytes", format: formatBytes },
  { title: "To the host", key: "toHostBytes", format: formatBytes },
  { title: "Between GPUs", key: "betweenGpusBytes", format: formatBytes, isOptional: true },
  { title: "Prefetched", key: "prefetchedBytes", format: formatBytes, isOptional: true },
  { title: "Evicted", key: "evictedBytes", format: formatBytes, isOptional: true },
  { title: "Returned", key: "returnedBytes", format: formatBytes },
  { title: "GPU faults", key: "gpuFaults", format: formatCount },
  { title: "CPU faults", key: "cpuFaults", format: formatCount },
] as const;

const columnsOf = (total: PagingFigures) =>
  COLUMNS.filter((column) => !("isOptional" in column) || total[column.key] > 0n);

export function UnifiedMemory({ report, paging }: { report: Report; paging?: Paging }) {
  if (!paging?.total) return null;
  const { total, allocations, allocationCount } = paging;
  return (
    <Section
      id="paging"
      title="Unified memory"
      remark="What faulted and migrated, on all GPUs. Memory that keeps returning is thrashing."
      rows={allocations}
      few={10}
      total={Math.min(Math.max(Number(allocationCount), allocations.length), MOST_ROWS)}
      lead={<FigureRow figures={pagingFigures(total)} />}
      head={
        <>
          <Table.Th>Allocation</Table.Th>
          <Table.Th className={classes.share}>Share of migrated</Table.Th>
          {["Size", ...columnsOf(total).map(({ title }) => title)].map((title) => (
            <Table.Th key={title} className={table.number}>
              {title}
            </Table.Th>
          ))}
        </>
      }
    >
      {(shown) =>
        shown.map((one, index) => (
          <Row key={index} report={report} allocation={one} total={total} />
        ))
      }
    </Section>
  );
}

function Row(props: { report: Report; allocation: PagedAllocation; total: PagingFigures }) {
  const { report, allocation, total } = props;
  const { site, address, bytes, madeNs, figures } = allocation;
  const columns = columnsOf(total);
  const isKnown = bytes > 0n;
  const facts: Fact[] = isKnown
    ? [
        ["Address", `0x${address.toString(16)}`],
        ["Made", formatInstant(Number(madeNs))],
      ]
    : [["Address", "In no allocation that the report has"]];
  return (
    <SiteRow
      scope={`paging.${madeNs}`}
      site={site}
      facts={facts}
      hint={site?.range !== site?.name ? site?.range : undefined}
      cellCount={columns.length + 2}
      link={
        isKnown && (
          <IconLink
            href={timelineAt(report, madeNs)}
            label="Show it on the timeline"
            icon={ChartGantt}
          />
        )
      }
    >
      <Table.Td className={classes.share}>
        <Share bytes={migratedBytes(figures)} of={migratedBytes(total)} color={PAGING_COLOR} />
      </Table.Td>
      <Table.Td className={table.number}>{isKnown && formatBytes(bytes)}</Table.Td>
      {columns.map(({ key, format }) => (
        <Table.Td key={key} className={table.number}>
          {format(figures?.[key] ?? 0n)}
        </Table.Td>
      ))}
    </SiteRow>
  );
}
