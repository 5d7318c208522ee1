import { Alert, Anchor, Button, Group, Paper, Stack, Text } from "@mantine/core";
import { CircleDot } from "lucide-react";
import { Link } from "wouter";
import { useAttach, useProcesses } from "../../api/processes";
import { LoadingRows } from "../../components/LoadingRows";
import { formatCommand } from "../../format/command";
import { formatDuration } from "../../format/units";
import type { AttachTarget, RunSpec } from "../../gen/warpline/v1/run_pb";
import { describeTarget } from "../../model/attach";

const MOST_SHOWN = 16;

interface Props {
  /** Empty for a run on several hosts. */
  host: string;
  spec: RunSpec;
  target: AttachTarget;
}

/** Repeats an attached run. It shows what the target is now, since a pid can change hands. */
export function AttachAgain({ host, spec, target }: Props) {
  const query = useProcesses(host, true, target);
  const attach = useAttach();
  const processes = query.data?.processes ?? [];
  const hosts = [...new Set(processes.map((process) => process.host))];
  const error = attach.error ?? query.error;
  if (query.isPending) return <LoadingRows height={64} />;
  return (
    <Paper withBorder p="md">
      <Stack gap="sm">
        <Text size="sm">
          {processes.length > 0
            ? `This records ${describeTarget(target)} again, and leaves it running:`
            : `No GPU process is left of ${describeTarget(target)}.`}
        </Text>
        {processes.slice(0, MOST_SHOWN).map(({ host, pid, command, name }) => (
          <Text key={`${host} ${pid}`} size="xs" ff="monospace" truncate>
            {host} · {pid} · {command.length > 0 ? formatCommand(command) : name}
          </Text>
        ))}
        {processes.length > MOST_SHOWN && (
          <Text size="xs">and {processes.length - MOST_SHOWN} more</Text>
        )}
        {error && (
          <Alert color="red" py="xs">
            {error.message}
          </Alert>
        )}
        <Group>
          <Button
            leftSection={<CircleDot size={14} />}
            disabled={processes.length === 0}
            loading={attach.isPending}
            onClick={() =>
              attach.mutate({
                ...(hosts.length === 1 ? { host: hosts[0] } : { hosts }),
                spec: { ...spec, startServerNs: 0n },
              })
            }
          >
            Record{spec.durationNs > 0n && ` for ${formatDuration(spec.durationNs)}`}
          </Button>
          <Anchor
            component={Link}
            href={`/hosts${host && `/${encodeURIComponent(host)}`}`}
            size="sm"
          >
            Choose another process
          </Anchor>
        </Group>
      </Stack>
    </Paper>
  );
}
