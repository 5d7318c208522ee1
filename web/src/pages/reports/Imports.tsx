import "@mantine/dropzone/styles.css";

import {
  Anchor,
  Button,
  Center,
  CloseButton,
  FileButton,
  Group,
  Loader,
  Paper,
  Progress,
  Text,
} from "@mantine/core";
import { Dropzone } from "@mantine/dropzone";
import { CircleAlert, CircleCheck, Clock, Upload } from "lucide-react";
import { useRef } from "react";
import { Link } from "wouter";
import { dismissImport, importFiles, useImports, type Import } from "../../api/imports";
import { EmptyState } from "../../components/EmptyState";
import { countOf, formatBytes } from "../../format/units";
import { summaryOf } from "../../model/report";
import { MergeButton } from "./MergeButton";
import classes from "./reports.module.css";

const ICONS = {
  waiting: <Clock size={16} color="var(--mantine-color-dimmed)" />,
  uploading: <Loader size={14} />,
  reading: <Loader size={14} />,
  done: <CircleCheck size={16} color="var(--mantine-color-teal-text)" />,
  failed: <CircleAlert size={16} color="var(--mantine-color-error)" />,
};

export function ImportButton() {
  const reset = useRef<() => void>(null);
  function choose(files: File[]) {
    importFiles(files);
    // Or the same file could not be chosen again.
    reset.current?.();
  }
  return (
    <FileButton multiple resetRef={reset} onChange={choose}>
      {(props) => (
        <Button variant="default" size="xs" leftSection={<Upload size={14} />} {...props}>
          Import files
        </Button>
      )}
    </FileButton>
  );
}

export function DropAnywhere() {
  return (
    <Dropzone.FullScreen activateOnKeyboard={false} onDrop={importFiles}>
      <Center h="85vh">
        <EmptyState
          icon={Upload}
          title="Drop to import"
          detail="PyTorch profiler traces, Nsight Systems SQLite exports, Nsight Compute CSVs and .wlr files"
        />
      </Center>
    </Dropzone.FullScreen>
  );
}

export function Imports() {
  const imports = useImports();
  if (imports.length === 0) return null;
  const reports = imports.flatMap(({ report }) => report ?? []);
  const settled = imports.every(({ stage }) => stage === "done" || stage === "failed");
  return (
    <Paper withBorder>
      <ul className={classes.imports} aria-label="Imports">
        {imports.map((one) => (
          <li key={one.id}>
            {ICONS[one.stage]}
            <Text inherit truncate title={one.file.name}>
              {one.file.name}
            </Text>
            <Stage {...one} />
            {one.stage !== "reading" && (
              <CloseButton
                size="sm"
                aria-label={`${one.report || one.error ? "Dismiss" : "Cancel"} ${one.file.name}`}
                onClick={() => dismissImport(one)}
              />
            )}
          </li>
        ))}
      </ul>
      {settled && reports.length > 1 && (
        <Group px="md" pb="xs">
          <MergeButton reports={reports} label={`Merge these ${reports.length} into one report`} />
        </Group>
      )}
    </Paper>
  );
}

function Stage({ stage, file, sentBytes, report, error }: Import) {
  if (report) {
    return (
      <Text inherit c="dimmed" role="status">
        Imported, with {countOf(summaryOf(report).kernelCount, "kernel")}.{" "}
        <Anchor component={Link} href={`/reports/${report.id}`} inherit>
          Open the report
        </Anchor>
      </Text>
    );
  }
  if (stage === "failed") {
    return (
      <Text inherit c="var(--mantine-color-error)" role="alert">
        Not imported: {error}
      </Text>
    );
  }
  const reading = stage === "reading";
  return (
    <Group wrap="nowrap">
      <Progress
        aria-label={`Upload of ${file.name}`}
        flex={1}
        size="sm"
        animated={reading}
        value={reading ? 100 : (100 * sentBytes) / Math.max(1, file.size)}
      />
      <Text inherit c="dimmed" w={170}>
        {reading ? "Reading the trace" : `${formatBytes(sentBytes)} of ${formatBytes(file.size)}`}
      </Text>
    </Group>
  );
}
