import { Group, Kbd, Stack, Text } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { useMemo, useState } from "react";
import { useViewParams } from "../../../components/useViewParams";
import { countOf, formatCount } from "../../../format/units";
import type { KernelSource } from "../../../gen/warpline/v1/kernels_pb";
import { HotLines } from "./HotLines";
import {
  formatOffset,
  hottestInstruction,
  selectionOf,
  splitLines,
  type Selection,
} from "./listing";
import { useLocalFiles } from "./localFiles";
import { FilePane, SassPane } from "./Panes";
import classes from "./source.module.css";
import { StallLegend } from "./Stalls";

const ADDRESS_PAUSE_MS = 150;

/** The address follows after a pause: browsers refuse as many changes as a held key makes. */
function useSelection(source: KernelSource): [Selection, (selection: Selection) => void] {
  const [params, change] = useViewParams();
  const [pending, setPending] = useState<URLSearchParams>();
  const commit = useDebouncedCallback((changes: Record<string, string>) => {
    change(changes);
    setPending(undefined);
  }, ADDRESS_PAUSE_MS);
  function select({ file, line, instruction }: Selection) {
    const changes = {
      file: source.files.length > 0 ? String(file) : "",
      line: line > 0 && instruction === undefined ? String(line) : "",
      instruction: String(instruction ?? ""),
    };
    setPending(new URLSearchParams(changes));
    commit(changes);
  }
  return [selectionOf(source, pending ?? params), select];
}

export function Source({ source }: { source: KernelSource }) {
  const local = useLocalFiles();
  const texts = useMemo(
    () =>
      source.files.map(({ path, text = local.files.get(path)?.text }) =>
        text === undefined ? undefined : splitLines(text),
      ),
    [source, local.files],
  );
  const [selection, onSelect] = useSelection(source);

  const { samples, launches, dropped, reasons, instructions } = source;
  const stalls = reasons.map(({ samples }, reason) => ({ reason, samples }));
  const hasFiles = source.files.length > 0;
  const showsInstructions = !hasFiles || instructions.some(({ sass }) => sass);
  const current = selection.instruction ?? hottestInstruction(instructions, selection);
  const shared = { source, selection, onSelect };
  return (
    <Stack gap="sm">
      <Group gap="md" style={{ rowGap: 2 }}>
        <Text fz={12.5} c="dimmed">
          {countOf(samples, "sample")} of {countOf(launches, "launch", "launches")}
          {dropped > 0n && `, and ${formatCount(dropped)} dropped`}
        </Text>
        <StallLegend source={source} of={{ samples, stalls }} />
      </Group>
      <HotLines {...shared} texts={texts} />
      <div className={classes.panes}>
        {hasFiles && <FilePane {...shared} text={texts[selection.file]} local={local} />}
        {showsInstructions && <SassPane {...shared} current={current} />}
      </div>
      <Group gap="md" justify="space-between" align="flex-start">
        <Selected source={source} selection={selection} />
        <Text size="xs" c="dimmed" visibleFrom="sm">
          <Kbd size="xs">N</Kbd> <Kbd size="xs">P</Kbd> next and previous row with samples
        </Text>
      </Group>
    </Stack>
  );
}

function Selected({ source, selection }: { source: KernelSource; selection: Selection }) {
  const { file, line } = selection;
  const instruction = source.instructions[selection.instruction ?? -1];
  const sampled = instruction ?? source.lines.find((one) => one.file === file && one.line === line);
  const name = instruction ? `Instruction ${formatOffset(instruction.offset)}` : `Line ${line}`;
  return (
    <Group role="status" aria-label="Selection" gap="md" flex={1} style={{ rowGap: 2 }}>
      {(instruction || line > 0) && (
        <Text fz={12.5} fw={600}>
          {name}: {countOf(sampled?.samples ?? 0, "sample")}
        </Text>
      )}
      {sampled && <StallLegend source={source} of={sampled} />}
    </Group>
  );
}
