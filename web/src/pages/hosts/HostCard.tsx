import { Alert, Button, Group, Paper, Stack, Text, Title, UnstyledButton } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Activity, ChevronDown, ChevronRight, List, Play, RefreshCw } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useCheckHost } from "../../api/hosts";
import { Copyable } from "../../components/Copyable";
import { ForOperators } from "../../components/ForOperators";
import { formatCommand } from "../../format/command";
import { dateOf, formatAge } from "../../format/dates";
import type { Host } from "../../gen/warpline/v1/api_pb";
import type { HostInfo } from "../../gen/warpline/v1/run_pb";
import { CheckMarks, Checks, Problems } from "./Checks";
import { driversOf, gpuModelsOf, labelsOf, stateOf, type Listed } from "./describe";
import classes from "./hosts.module.css";

interface Props {
  host: Host;
  startsOpen: boolean;
  isOwnPage?: boolean;
}

export function HostCard({ host, startsOpen, isOwnPage }: Props) {
  const [open, { toggle }] = useDisclosure(startsOpen);
  const check = useCheckHost(host.name);
  const state = stateOf(host);
  const Chevron = open ? ChevronDown : ChevronRight;
  const checked = check.isSuccess && new Date(check.submittedAt).toLocaleTimeString();
  return (
    <Paper component="section" aria-label={host.name} withBorder>
      <Group px="md" py="sm" gap="sm">
        <Title order={2} size="h5" miw={0}>
          <UnstyledButton className={classes.name} aria-expanded={open} onClick={toggle}>
            <Chevron size={16} />
            {host.name}
          </UnstyledButton>
        </Title>
        <span className={classes.state} data-online={host.online || undefined}>
          {state}
          {state === "Offline" && `, last seen ${formatAge(dateOf(host.lastSeenUnixNs))}`}
        </span>
        <Text size="sm" c="dimmed" flex={1} truncate>
          {!open && [...gpuModelsOf(host).map(({ title }) => title), ...labelsOf(host)].join(", ")}
        </Text>
        {!open && <CheckMarks checks={host.info?.checks ?? []} />}
        <Text size="xs" c="dimmed" role="status">
          {checked && `Checked at ${checked}`}
        </Text>
        {host.info && !isOwnPage && (
          <Button
            component={Link}
            href={`/hosts/${encodeURIComponent(host.name)}`}
            variant="default"
            size="xs"
            leftSection={<Activity size={13} />}
          >
            Activity
          </Button>
        )}
        {Boolean(host.info?.gpus.length) && (
          <Button
            component={Link}
            href={`/hosts/${encodeURIComponent(host.name)}/metrics`}
            variant="default"
            size="xs"
            leftSection={<List size={13} />}
          >
            Metrics
          </Button>
        )}
        <ForOperators>
          <Button
            variant="default"
            size="xs"
            leftSection={<RefreshCw size={13} />}
            disabled={!host.online}
            loading={check.isPending}
            onClick={() => check.mutate()}
          >
            Check again
          </Button>
          <Button
            component={Link}
            href={`/runs/new?host=${encodeURIComponent(host.name)}`}
            variant="default"
            size="xs"
            leftSection={<Play size={13} />}
          >
            Run here
          </Button>
        </ForOperators>
      </Group>
      {check.error && (
        <Alert color="red" radius={0} py="xs">
          The check failed: {check.error.message}
        </Alert>
      )}
      {open &&
        (host.info ? (
          <div className={classes.body}>
            <Inventory host={host} info={host.info} />
            <div className={classes.verdicts}>
              <Checks checks={host.info.checks} />
              <Problems info={host.info} />
            </div>
          </div>
        ) : (
          <Stack className={classes.unjoined} gap="xs" align="start">
            <Text size="sm" c="dimmed">
              Its agent has never connected. An admin can print a new command to run on it:
            </Text>
            <Copyable
              text={formatCommand(["warpline", "hosts", "add", host.name])}
              what="command"
            />
          </Stack>
        ))}
    </Paper>
  );
}

function Inventory({ host, info }: { host: Host; info: HostInfo }) {
  return (
    <dl className={classes.inventory}>
      <Fact name="GPUs">{entries(gpuModelsOf(host)) ?? "None found"}</Fact>
      <Fact name="Vulkan">{entries(driversOf(info, "Vulkan"))}</Fact>
      <Fact name="OpenCL">{entries(driversOf(info, "OpenCL"))}</Fact>
      <Fact name="Labels">{labelsOf(host).join(", ")}</Fact>
      <Fact name="Allows">{host.policy}</Fact>
      <Fact name="Driver">{info.driverVersion}</Fact>
      <Fact name="Container">{info.container}</Fact>
      <Fact name="Agent">{host.agentVersion}</Fact>
    </dl>
  );
}

function entries(list: Listed[]): ReactNode {
  if (list.length === 0) return undefined;
  return list.map(({ title, detail }, index) => (
    <div key={index}>
      <Text inherit fw={600}>
        {title}
      </Text>
      <Text size="xs" c="dimmed">
        {detail}
      </Text>
    </div>
  ));
}

function Fact({ name, children }: { name: string; children: ReactNode }) {
  if (!children) return null;
  return (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
  );
}
