import { Anchor, Paper, Table } from "@mantine/core";
import { Link } from "wouter";
import type { Run } from "../../gen/warpline/v1/api_pb";
import { statusOfMember } from "./status";
import { StatusBadge } from "./StatusBadge";

/** How each host of a run on several is doing. */
export function Members({ run }: { run: Run }) {
  return (
    <Paper withBorder mah={280} style={{ overflowY: "auto" }}>
      <Table aria-label="Hosts" horizontalSpacing="md">
        <Table.Tbody>
          {run.members.map((member) => {
            const status = statusOfMember(member);
            return (
              <Table.Tr key={member.host}>
                <Table.Th scope="row" w={1} style={{ whiteSpace: "nowrap" }}>
                  {member.run ? (
                    <Anchor component={Link} href={`/runs/${member.run}`} inherit>
                      {member.host}
                    </Anchor>
                  ) : (
                    member.host
                  )}
                </Table.Th>
                <Table.Td w={1}>
                  <StatusBadge status={status} />
                </Table.Td>
                <Table.Td style={{ overflowWrap: "anywhere" }}>{status.detail}</Table.Td>
              </Table.Tr>
            );
          })}
        </Table.Tbody>
      </Table>
    </Paper>
  );
}
