import {
  Alert,
  Anchor,
  Button,
  Group,
  NativeSelect,
  Paper,
  Table,
  Text,
  Title,
} from "@mantine/core";
import { CircleDot } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { useAttach, useProcesses } from "../../api/processes";
import { useMayOperate, useSession } from "../../api/session";
import { ErrorState } from "../../components/ErrorState";
import { ForOperators } from "../../components/ForOperators";
import { LoadingRows } from "../../components/LoadingRows";
import { Notes } from "../../components/Notes";
import { Prose } from "../../components/Prose";
import table from "../../components/table.module.css";
import { formatCommand } from "../../format/command";
import { dateOf, formatAge, formatDate } from "../../format/dates";
import { asSentence } from "../../format/sentence";
import { formatBytes } from "../../format/units";
import type { Host } from "../../gen/warpline/v1/api_pb";
import { AttachMethod, type GpuProcess } from "../../gen/warpline/v1/live_pb";
import { describePlacement } from "../../model/placement";

const SECONDS = [1, 5, 15, 60];
const DEFAULT_SECONDS = 5;

/** The host's GPU processes, each with a button that records it. */
export function Processes({ host }: { host: Host }) {
  const query = useProcesses(host.name, host.online);
  const [seconds, setSeconds] = useState(DEFAULT_SECONDS);
  const processes = host.online ? query.data?.processes : [];
  return (
    <>
      <Paper component="section" aria-label="GPU processes" withBorder>
        <Group px="md" py="sm" gap="xs">
          <Title order={2} size="h5" flex={1}>
            GPU processes
          </Title>
          <ForOperators>
            <Text component="label" htmlFor="record-for" size="xs" c="dimmed">
              Record for
            </Text>
            <NativeSelect
              id="record-for"
              size="xs"
              data={SECONDS.map((value) => ({ value: String(value), label: `${value} s` }))}
              value={seconds}
              onChange={(event) => setSeconds(Number(event.currentTarget.value))}
            />
          </ForOperators>
        </Group>
        {host.online && query.error ? (
          <ErrorState title="The list did not load" error={query.error} retry={query.refetch} />
        ) : !processes ? (
          <LoadingRows height={44} />
        ) : processes.length === 0 ? (
          <Text size="sm" c="dimmed" px="md" pb="md">
            {host.online ? "No process is using a GPU." : "The host is offline."}
          </Text>
        ) : (
          <ProcessTable host={host.name} processes={processes} seconds={seconds} />
        )}
      </Paper>
      {host.online && <Notes notes={query.data?.notes ?? []} />}
    </>
  );
}

function ProcessTable(props: { host: string; processes: GpuProcess[]; seconds: number }) {
  const attach = useAttach();
  const mayOperate = useMayOperate();
  // Such a token can name only whole pods.
  const byPod = Boolean(useSession().data?.identity?.scope?.namespaces.length);
  const record = ({ pid, placement }: GpuProcess) =>
    attach.mutate({
      host: props.host,
      spec: {
        attach: byPod ? { pod: `${placement?.podNamespace}/${placement?.pod}` } : { pids: [pid] },
        durationNs: BigInt(props.seconds) * 1_000_000_000n,
        sampleCpu: true,
      },
    });
  return (
    <>
      {attach.error && (
        <Alert color="red" radius={0} py="xs">
          The recording did not start: {attach.error.message}
        </Alert>
      )}
      <Table.ScrollContainer minWidth={860} type="native">
        <Table className={table.table} aria-label="Processes" verticalSpacing="xs">
          <Table.Thead>
            <Table.Tr>
              <Table.Th className={table.number}>PID</Table.Th>
              <Table.Th>Command</Table.Th>
              <Table.Th>User</Table.Th>
              <Table.Th className={table.number}>GPUs</Table.Th>
              <Table.Th className={table.number}>GPU memory</Table.Th>
              <Table.Th className={table.number}>Started</Table.Th>
              <Table.Th aria-label="Recording" />
            </Table.Tr>
          </Table.Thead>
          <Table.Tbody>
            {props.processes.map((process) => (
              <Table.Tr key={process.pid}>
                <ProcessCells process={process} />
                <Table.Td className={table.number}>
                  {process.run ? (
                    <Anchor component={Link} href={`/runs/${process.run}`} inherit>
                      Being recorded
                    </Anchor>
                  ) : (
                    mayOperate && (
                      <Button
                        size="xs"
                        leftSection={<CircleDot size={13} />}
                        aria-label={`Record process ${process.pid}`}
                        title={HOW[process.attach]}
                        disabled={process.attach === AttachMethod.UNSPECIFIED || attach.isPending}
                        onClick={() => record(process)}
                      >
                        Record
                      </Button>
                    )
                  )}
                </Table.Td>
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
      </Table.ScrollContainer>
    </>
  );
}

const HOW: Partial<Record<AttachMethod, string>> = {
  [AttachMethod.WAKE]: "Wakes its sleeping collector",
  [AttachMethod.INJECT]: "Loads the collector into it, as a debugger would",
};

function ProcessCells({ process }: { process: GpuProcess }) {
  const { pid, name, command, user, gpus, rank, placement, refusal } = process;
  const line = command.length > 0 ? formatCommand(command) : name;
  const where = [rank !== undefined && `rank ${rank}`, describePlacement(placement)]
    .filter(Boolean)
    .join(", ");
  const bytes = gpus.reduce((sum, gpu) => sum + (gpu.memoryBytes ?? 0n), 0n);
  const started = dateOf(process.startedUnixNs);
  return (
    <>
      <Table.Td className={table.number}>{pid}</Table.Td>
      <Table.Td className={table.fill}>
        <Text size="xs" ff="monospace" truncate title={line}>
          {line}
        </Text>
        {where && (
          <Text size="xs" c="dimmed" mt={2} truncate>
            {where}
          </Text>
        )}
        {refusal && (
          <Text size="xs" c="dimmed" mt={2}>
            <Prose text={asSentence(refusal)} />
          </Text>
        )}
      </Table.Td>
      <Table.Td className={table.words}>{user}</Table.Td>
      <Table.Td className={table.number}>
        {gpus.map((gpu) => gpu.ordinal ?? gpu.uuid).join(", ")}
      </Table.Td>
      <Table.Td className={table.number}>{bytes > 0n && formatBytes(bytes)}</Table.Td>
      <Table.Td className={table.number} c="dimmed">
        <time dateTime={started.toISOString()} title={formatDate(started)}>
          {formatAge(started)}
        </time>
      </Table.Td>
    </>
  );
}
