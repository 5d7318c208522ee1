import { Table, Text } from "@mantine/core";
import { BreakdownBar } from "../../components/BreakdownBar";
import table from "../../components/table.module.css";
import { formatCount, formatPercent } from "../../format/units";
import type { GpuSummary } from "../../gen/warpline/v1/api_pb";
import { PARTS, partsOf } from "../../model/breakdown";

export function GpuTable({ gpus }: { gpus: GpuSummary[] }) {
  return (
    <Table.ScrollContainer minWidth={760} type="native">
      <Table className={table.table} aria-label="GPUs" horizontalSpacing="md">
        <Table.Thead>
          <Table.Tr>
            <Table.Th>GPU</Table.Th>
            <Table.Th className={table.number}>Kernel count</Table.Th>
            <Table.Th>Over the same window</Table.Th>
            {PARTS.map(({ kind, label }) => (
              <Table.Th key={kind} className={table.number}>
                {label}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {gpus.map(({ gpu, kernelCount, breakdown }, index) => (
            <Table.Tr key={index}>
              <Table.Td>
                <Text inherit maw={360} truncate title={gpu?.uuid}>
                  {gpu?.name || "Unknown GPU"}{" "}
                  <Text span size="xs" c="dimmed" ff="monospace">
                    {gpu?.uuid.slice(0, 12)}
                  </Text>
                </Text>
              </Table.Td>
              <Table.Td className={table.number}>{formatCount(kernelCount)}</Table.Td>
              <Table.Td className={table.fill}>
                {breakdown && <BreakdownBar breakdown={breakdown} height={8} />}
              </Table.Td>
              {breakdown &&
                partsOf(breakdown).map(({ kind, percent }) => (
                  <Table.Td key={kind} className={table.number}>
                    {formatPercent(percent)}
                  </Table.Td>
                ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}
