import { Alert, Button, Group, Paper, Popover, Stack, Text, TextInput, Title } from "@mantine/core";
import { Plus, Search } from "lucide-react";
import { useState } from "react";
import { useHosts } from "../../api/hosts";
import { ErrorState } from "../../components/ErrorState";
import { LoadingRows } from "../../components/LoadingRows";
import { usePageTitle } from "../../components/usePageTitle";
import { describeHost, labelsOf } from "./describe";
import { HostCard } from "./HostCard";
import { HowToAddHost, NoHosts } from "./NoHosts";

/** With more hosts than this, their checks start folded and a search box appears. */
const FEW_HOSTS = 3;

export function HostsPage() {
  usePageTitle("Hosts");
  const query = useHosts();
  const [search, setSearch] = useState("");
  const hosts = query.data ?? [];
  const many = hosts.length > FEW_HOSTS;
  const wanted = search.trim().toLowerCase();
  const shown = hosts.filter((host) =>
    [describeHost(host), ...labelsOf(host)].join(" ").toLowerCase().includes(wanted),
  );

  return (
    <Stack>
      <Group gap="sm">
        <Title size="h3">Hosts</Title>
        <Text size="sm" c="dimmed" flex={1} mt={4}>
          {hosts.length > 0 &&
            `${hosts.filter((host) => host.online).length} of ${hosts.length} online`}
        </Text>
        {many && (
          <TextInput
            type="search"
            aria-label="Search hosts"
            placeholder="Name or GPU"
            size="xs"
            leftSection={<Search size={14} />}
            value={search}
            onChange={(event) => setSearch(event.currentTarget.value)}
          />
        )}
        <Popover position="bottom-end" shadow="md" trapFocus returnFocus>
          <Popover.Target>
            <Button variant="default" size="xs" leftSection={<Plus size={14} />}>
              Add a host
            </Button>
          </Popover.Target>
          <Popover.Dropdown>
            <HowToAddHost />
          </Popover.Dropdown>
        </Popover>
      </Group>
      {hosts.length === 0 && (
        <Paper withBorder>
          {query.error ? (
            <ErrorState title="The hosts did not load" error={query.error} retry={query.refetch} />
          ) : query.data ? (
            <NoHosts />
          ) : (
            <LoadingRows height={64} />
          )}
        </Paper>
      )}
      {hosts.length > 0 && query.error && (
        <Alert color="yellow" py="xs">
          This may be out of date: {query.error.message}
        </Alert>
      )}
      {shown.map((host) => (
        <HostCard key={host.name} host={host} startsOpen={!many} />
      ))}
      {hosts.length > 0 && shown.length === 0 && (
        <Text size="sm" c="dimmed" ta="center" py="xl">
          No host matches “{search}”.
        </Text>
      )}
    </Stack>
  );
}
