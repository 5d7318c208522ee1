import { Button, FileButton, NativeSelect, Text } from "@mantine/core";
import { FolderOpen } from "lucide-react";
import { useMemo, useRef } from "react";
import { shortenSymbol } from "../../../format/symbol";
import { countOf } from "../../../format/units";
import type { KernelSource } from "../../../gen/warpline/v1/kernels_pb";
import { CodeList } from "./CodeList";
import { baseName, belongsTo, formatOffset, mostSamples, rowsOf, type Selection } from "./listing";
import type { useLocalFiles } from "./localFiles";
import classes from "./source.module.css";
import { StallBar } from "./Stalls";

interface Props {
  source: KernelSource;
  selection: Selection;
  onSelect: (selection: Selection) => void;
}

interface FileProps extends Props {
  /** Absent if neither the report nor the user has given it. */
  text?: string[];
  local: ReturnType<typeof useLocalFiles>;
}

const widthOf = (text: string) => text.replaceAll("\t", "    ").length;

export function FilePane({ source, selection, onSelect, text, local }: FileProps) {
  const { file, line } = selection;
  const { path = "", text: stored } = source.files[file] ?? {};
  const rows = useMemo(() => rowsOf(source.lines, file, text), [source, file, text]);
  const columns = useMemo(() => rows.reduce((n, row) => Math.max(n, widthOf(row.text)), 0), [rows]);
  const most = useMemo(() => mostSamples(source.lines), [source]);
  const current = rows.findIndex(({ number }) => number === line);
  // Lets the same file be opened again after it has changed.
  const reset = useRef<() => void>(null);
  const picked = local.files.get(path);
  const problem = local.problem?.path === path && local.problem.message;
  const doubt =
    text && rows.length > text.length
      ? "Samples lie past this file's end, so it is not the one that was compiled."
      : picked && picked.name !== baseName(path) && `This is your ${picked.name}.`;
  return (
    <div className={classes.pane}>
      <header>
        {source.files.length > 1 ? (
          <NativeSelect
            size="xs"
            flex={1}
            miw={0}
            aria-label="File"
            data={source.files.map(({ path }, index) => ({ value: String(index), label: path }))}
            value={String(file)}
            onChange={({ currentTarget }) =>
              onSelect({ file: Number(currentTarget.value), line: 0 })
            }
          />
        ) : (
          <Text inherit ff="monospace" flex={1} truncate title={path}>
            {path}
          </Text>
        )}
        {stored === undefined && (
          <FileButton
            resetRef={reset}
            inputProps={{ "aria-label": "Source file" }}
            onChange={(chosen) => chosen && void local.open(path, chosen).then(reset.current)}
          >
            {(props) => (
              <Button
                {...props}
                size="compact-xs"
                flex="none"
                variant={picked ? "default" : "light"}
                leftSection={<FolderOpen size={13} />}
              >
                {picked ? "Open another" : "Open your copy"}
              </Button>
            )}
          </FileButton>
        )}
      </header>
      {(problem || doubt) && (
        <Text role="alert" className={classes.remark} c="var(--mantine-color-yellow-light-color)">
          {problem || doubt}
        </Text>
      )}
      {!text && (
        <Text className={classes.remark} c="dimmed">
          The report lacks this file’s text, so only the sampled lines are listed. A copy that you
          open is read in the browser and sent nowhere.
        </Text>
      )}
      <CodeList
        label="Source lines"
        count={rows.length}
        current={current < 0 ? undefined : current}
        columns={columns}
        hasSamples={(index) => Boolean(rows[index]?.sampled)}
        onSelect={(index) => onSelect({ file, line: rows[index]!.number })}
      >
        {(index) => (
          <>
            <StallBar source={source} of={rows[index]!.sampled} most={most} />
            <span className={classes.number}>{rows[index]!.number}</span>
            {rows[index]!.text}
          </>
        )}
      </CodeList>
    </div>
  );
}

export function SassPane({ source, selection, onSelect, current }: Props & { current?: number }) {
  const { instructions, functions, omittedInstructions } = source;
  const most = useMemo(() => mostSamples(instructions), [instructions]);
  const columns = useMemo(
    () => instructions.reduce((n, { sass }) => Math.max(n, sass.length), 0),
    [instructions],
  );
  const name = (current !== undefined && functions[instructions[current]!.function]) || "";
  const ofLine = instructions.filter((one) => belongsTo(one, selection)).length;
  return (
    <div className={classes.pane}>
      <header>
        <b>{columns > 0 ? "SASS" : "Instructions"}</b>
        <Text inherit ff="monospace" c="dimmed" flex={1} truncate title={name}>
          {shortenSymbol(name)}
        </Text>
        {selection.line > 0 && (
          <Text inherit c="dimmed" flex="none">
            {countOf(ofLine, "instruction")} from line {selection.line}
          </Text>
        )}
      </header>
      {omittedInstructions > 0 && (
        <Text className={classes.remark} c="dimmed">
          {countOf(omittedInstructions, "instruction")} far from the most samples{" "}
          {omittedInstructions === 1 ? "is" : "are"} left out.
        </Text>
      )}
      <CodeList
        label="Instructions"
        count={instructions.length}
        current={current}
        columns={columns}
        isMarked={(index) => belongsTo(instructions[index]!, selection)}
        hasSamples={(index) => instructions[index]!.samples > 0n}
        onSelect={(instruction) => onSelect({ ...selection, instruction })}
      >
        {(index) => {
          const instruction = instructions[index]!;
          const isFirst = index > 0 && instruction.function !== instructions[index - 1]!.function;
          return (
            <>
              {isFirst && <span className={classes.boundary} />}
              <StallBar source={source} of={instruction} most={most} />
              <span className={classes.number}>{formatOffset(instruction.offset)}</span>
              {instruction.sass}
            </>
          );
        }}
      </CodeList>
    </div>
  );
}
