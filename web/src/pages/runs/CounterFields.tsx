import {
  Box,
  Button,
  Checkbox,
  Group,
  Input,
  Modal,
  NativeSelect,
  Radio,
  SimpleGrid,
  TagsInput,
  Text,
  TextInput,
} from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Search } from "lucide-react";
import { useState, type ChangeEvent } from "react";
import { useCheckHost } from "../../api/hosts";
import { RangeInput } from "../../components/RangeInput";
import { asSentence } from "../../format/sentence";
import { countOf } from "../../format/units";
import type { Host } from "../../gen/warpline/v1/api_pb";
import { CheckStatus } from "../../gen/warpline/v1/run_pb";
import { Checks } from "../hosts/Checks";
import { MetricBrowser, type MetricView } from "../hosts/MetricBrowser";
import { MODES, NO_SET, setOfDraft, type CounterDraft, type Mode } from "./counters";
import classes from "./runs.module.css";

const MODE_TEXTS: Record<Mode, [label: string, detail: string]> = {
  trace: ["Trace", "A timeline of the whole program, and why it is slow."],
  counters: ["Counters", "What limits each kernel. Kernels are replayed, so there is no timeline."],
  deep: ["Deep", "A trace, and then counters for the kernels that hold most of its time."],
};

const SETS = new Map([
  ["basic", { label: "Basic", detail: "Each kernel's bound and occupancy, in few replays" }],
  ["full", { label: "Full", detail: "Every section and finding, in the most replays" }],
  ["roofline", { label: "Roofline", detail: "Floating-point work against DRAM traffic" }],
  [NO_SET, { label: "None", detail: "Only the metrics that are named below" }],
]);

const BELOW: { inputWrapperOrder: ("label" | "input" | "description" | "error")[] } = {
  inputWrapperOrder: ["label", "input", "description", "error"],
};

export function ModeChoice({ mode, onChange }: { mode: Mode; onChange: (mode: Mode) => void }) {
  return (
    <Radio.Group aria-label="Kind of run" value={mode} onChange={(one) => onChange(one as Mode)}>
      <SimpleGrid cols={{ sm: 3 }} spacing="xs">
        {MODES.map((one) => (
          <Radio
            key={one}
            className={classes.mode}
            value={one}
            label={MODE_TEXTS[one][0]}
            description={MODE_TEXTS[one][1]}
          />
        ))}
      </SimpleGrid>
    </Radio.Group>
  );
}

interface Props {
  host?: Host;
  /** A report whose NVTX ranges are worth suggesting. */
  reportId?: string;
  draft: CounterDraft;
  errors: Partial<Record<keyof CounterDraft, string>>;
  change: (part: Partial<CounterDraft>) => void;
}

export function CounterFields({ host, reportId, draft, errors, change }: Props) {
  const deep = draft.mode === "deep";
  const set = setOfDraft(draft);
  const text = (field: "kernelPattern" | "launchSkip" | "launchCount") => ({
    ...BELOW,
    value: draft[field],
    error: errors[field],
    spellCheck: false,
    onChange: (event: ChangeEvent<HTMLInputElement>) =>
      change({ [field]: event.currentTarget.value }),
  });
  return (
    <>
      {host && <CounterCheck host={host} />}
      <SimpleGrid cols={{ sm: 2 }} verticalSpacing="sm">
        <NativeSelect
          {...BELOW}
          label="Set of metrics"
          description={SETS.get(set)?.detail}
          data={[...SETS].map(([value, { label }]) => ({
            value,
            label,
            disabled: deep && value === NO_SET,
          }))}
          value={set}
          onChange={({ currentTarget }) => change({ set: currentTarget.value })}
        />
        <TextInput
          label="Kernel pattern"
          placeholder={deep ? "Those with the most time" : "Every kernel"}
          description="A regular expression to find in a kernel's name"
          className={classes.code}
          {...text("kernelPattern")}
        />
        <RangeInput
          reportId={reportId}
          size="sm"
          label="Only inside NVTX range"
          placeholder="Anywhere"
          value={draft.nvtxRange}
          onCommit={(nvtxRange) => change({ nvtxRange })}
        />
        <Group grow align="start">
          {!deep && (
            <TextInput
              label="Launches to skip"
              placeholder="None"
              inputMode="numeric"
              {...text("launchSkip")}
            />
          )}
          <TextInput
            label={deep ? "Most kernels to measure" : "Launches to measure"}
            placeholder={deep ? "Automatic" : "Each kernel's first"}
            inputMode="numeric"
            {...text("launchCount")}
          />
        </Group>
      </SimpleGrid>
      <Metrics host={host} metrics={draft.metrics} error={errors.metrics} change={change} />
      <Checkbox
        radius="sm"
        label="Sample source lines"
        description="The program then runs once more, as a GPU cannot sample while it counts. Compile with -lineinfo."
        checked={draft.source ?? set === "full"}
        onChange={({ currentTarget }) => change({ source: currentTarget.checked })}
      />
    </>
  );
}

function CounterCheck({ host }: { host: Host }) {
  const again = useCheckHost(host.name);
  const check = host.info?.checks.find(({ id }) => id === "gpu_counters");
  if (!check) return null;
  const fails = check.status !== CheckStatus.OK && check.status !== CheckStatus.UNKNOWN;
  return (
    <div className={classes.check} data-failing={fails || undefined}>
      <Checks checks={[check]} />
      {check.status !== CheckStatus.OK && (
        <Group px="md" pb="sm" gap="xs" justify="end">
          {again.error && <Input.Error role="alert">{asSentence(again.error.message)}</Input.Error>}
          <Button
            variant="default"
            size="compact-xs"
            disabled={!host.online}
            loading={again.isPending}
            onClick={() => again.mutate()}
          >
            Check again
          </Button>
        </Group>
      )}
    </div>
  );
}

function Metrics({
  host,
  metrics,
  error,
  change,
}: Pick<Props, "host" | "change"> & { metrics: string[]; error?: string }) {
  const [opened, { open, close }] = useDisclosure();
  const [view, setView] = useState<MetricView>({ q: "", gpu: "", metric: "" });
  const toggle = (name: string) =>
    change({
      metrics: metrics.includes(name) ? metrics.filter((one) => one !== name) : [...metrics, name],
    });
  return (
    <>
      <TagsInput
        label="More metrics"
        placeholder={metrics.length > 0 ? "" : "dram__bytes.sum"}
        className={classes.code}
        inputContainer={(input) => (
          <Group gap="xs" align="start" wrap="nowrap">
            <Box flex={1} miw={0}>
              {input}
            </Box>
            <Button variant="default" flex="none" leftSection={<Search size={14} />} onClick={open}>
              Find metrics
            </Button>
          </Group>
        )}
        splitChars={[",", " "]}
        value={metrics}
        error={error}
        onChange={(metrics) => change({ metrics })}
      />
      <Modal
        opened={opened}
        onClose={close}
        title={`Metrics of ${host?.name}`}
        size={860}
        closeButtonProps={{ "aria-label": "Close" }}
      >
        <MetricBrowser
          host={host}
          view={view}
          onView={(part) => setView((before) => ({ ...before, ...part }))}
          choice={{ metrics, toggle }}
        />
        <Group justify="space-between" mt="sm">
          <Text size="sm">{countOf(metrics.length, "metric")} chosen</Text>
          <Button size="xs" onClick={close}>
            Done
          </Button>
        </Group>
      </Modal>
    </>
  );
}
