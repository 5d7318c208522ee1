import { Stack, Text } from "@mantine/core";
import { Server } from "lucide-react";
import { Copyable } from "../../components/Copyable";
import { EmptyState } from "../../components/EmptyState";

export function HowToAddHost() {
  return (
    <Stack gap="xs" maw={400}>
      <Text size="sm">1. As an admin of this server, give the host a name:</Text>
      <Copyable text="warpline hosts add gpu1" what="command" />
      <Text size="sm">
        2. Copy warpline-agent and libwarpline_*.so into one directory on the host, and run the
        command that step 1 printed. The host needs no open port.
      </Text>
    </Stack>
  );
}

export function NoHosts() {
  return (
    <EmptyState
      icon={Server}
      title="No hosts yet"
      detail="Programs run on a host: a machine whose agent dials this server."
    >
      <HowToAddHost />
    </EmptyState>
  );
}
