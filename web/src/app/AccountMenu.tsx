import { Button, Menu, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { ChevronDown } from "lucide-react";
import { signOut } from "../api/session";
import type { Identity } from "../gen/warpline/v1/access_pb";
import { describeAccess } from "../model/access";

export function AccountMenu({ identity }: { identity: Identity }) {
  const leaving = useMutation({ mutationFn: signOut });
  return (
    <Menu position="bottom-end" width={220} shadow="md" closeOnItemClick={false}>
      <Menu.Target>
        <Button
          variant="subtle"
          color="gray"
          size="compact-sm"
          maw={220}
          aria-label={`Account: ${identity.name}`}
          rightSection={<ChevronDown size={14} />}
        >
          {identity.name || "Account"}
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Label>Warpline {identity.serverVersion}</Menu.Label>
        <Text size="xs" px="sm" py={4} style={{ overflowWrap: "anywhere" }}>
          {describeAccess(identity)}
        </Text>
        {!identity.byProxy && <Menu.Item onClick={() => leaving.mutate()}>Sign out</Menu.Item>}
        {leaving.error && (
          <Text role="alert" size="xs" c="var(--mantine-color-error)" px="sm" py={4}>
            {leaving.error.message}
          </Text>
        )}
      </Menu.Dropdown>
    </Menu>
  );
}
