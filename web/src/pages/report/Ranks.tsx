import { Anchor, Group, Paper, Progress, Stack, Table, Text, Title } from "@mantine/core";
import table from "../../components/table.module.css";
import { useViewParams } from "../../components/useViewParams";
import { formatCount, formatDuration } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import type { Diagnosis, RankTime } from "../../gen/warpline/v1/diagnosis_pb";
import { percentOf } from "../../model/gpuTime";
import { summaryOf } from "../../model/report";

const MOST_RANKS = 64;
const PARTS = [
  {
    title: "Hidden",
    color: "var(--color-kernel)",
    of: (r: RankTime) => r.communicationNs - r.exposedNs,
  },
  {
    title: "Exposed transfer",
    color: "var(--color-communication)",
    of: (r: RankTime) => r.exposedNs - r.waitingNs,
  },
  { title: "Waiting", color: "var(--color-idle-launching)", of: (r: RankTime) => r.waitingNs },
];

/** Each rank's communication in the judged time. The late rank is the one that waits least. */
export function Ranks({ report, diagnosis: { ranks } }: { report: Report; diagnosis: Diagnosis }) {
  if (ranks.length === 0) return null;
  const isCut = ranks.length > MOST_RANKS;
  const shown = isCut
    ? ranks.toSorted((a, b) => Number(b.lateNs - a.lateNs)).slice(0, MOST_RANKS)
    : ranks;
  const mostNs = shown.reduce((most, { communicationNs: ns }) => (ns > most ? ns : most), 0n);
  return (
    <Stack component="section" aria-label="Ranks" gap="sm" mt="xs">
      <Group gap="sm" align="baseline">
        <Title order={2} size="h4">
          Ranks
        </Title>
        <Text size="xs" c="dimmed">
          Communication in the judged time: hidden by computation, or exposed as transfer or as
          waiting for later ranks.
          {isCut && ` These ${MOST_RANKS} of ${formatCount(ranks.length)} were late longest.`}
        </Text>
      </Group>
      <Paper withBorder>
        <Table.ScrollContainer minWidth={800} maxHeight={420} type="native">
          <Table className={table.table} highlightOnHover stickyHeader>
            <Table.Thead>
              <Table.Tr>
                <Table.Th>Rank</Table.Th>
                <Table.Th>Host</Table.Th>
                <Table.Th>Communication</Table.Th>
                {PARTS.map(({ title, color }) => (
                  <Table.Th key={title} className={table.number}>
                    <span style={{ color }} aria-hidden>
                      ■
                    </span>{" "}
                    {title}
                  </Table.Th>
                ))}
                <Table.Th className={table.number}>Came last</Table.Th>
                <Table.Th className={table.number}>Late by</Table.Th>
              </Table.Tr>
            </Table.Thead>
            <Table.Tbody>
              {shown.map((rank) => (
                <Row
                  key={rank.rank}
                  rank={rank}
                  mostNs={mostNs}
                  canJudge={summaryOf(report).rankCount >= ranks.length}
                />
              ))}
            </Table.Tbody>
          </Table>
        </Table.ScrollContainer>
      </Paper>
    </Stack>
  );
}

function Row({ rank, mostNs, canJudge }: { rank: RankTime; mostNs: bigint; canJudge: boolean }) {
  const [, change] = useViewParams();
  return (
    <Table.Tr>
      <Table.Td>
        {canJudge ? (
          <Anchor
            component="button"
            inherit
            title="Diagnose this rank"
            onClick={() => change({ gpu: `rank${rank.rank}` })}
          >
            {rank.rank}
          </Anchor>
        ) : (
          rank.rank
        )}
      </Table.Td>
      <Table.Td className={table.words}>{rank.host}</Table.Td>
      <Table.Td className={table.fill}>
        <Progress.Root
          size={12}
          radius="sm"
          role="img"
          aria-label={formatDuration(rank.communicationNs)}
        >
          {PARTS.map(({ title, color, of }) => (
            <Progress.Section
              key={title}
              value={percentOf(of(rank), mostNs)}
              color={color}
              withAria={false}
            />
          ))}
        </Progress.Root>
      </Table.Td>
      {PARTS.map(({ title, of }) => (
        <Table.Td key={title} className={table.number}>
          {formatDuration(of(rank))}
        </Table.Td>
      ))}
      <Table.Td className={table.number}>
        {formatCount(rank.lastCount)} of {formatCount(rank.collectiveCount)}
      </Table.Td>
      <Table.Td className={table.number}>{formatDuration(rank.lateNs)}</Table.Td>
    </Table.Tr>
  );
}
