import {
  ActionIcon,
  Button,
  Checkbox,
  FileButton,
  Group,
  Input,
  Stack,
  Text,
  TextInput,
} from "@mantine/core";
import { Paperclip, X } from "lucide-react";
import { useRef } from "react";
import { formatBytes } from "../../format/units";
import type { Host } from "../../gen/warpline/v1/api_pb";
import classes from "./runs.module.css";
import { attach, obstacleTo, withAdded, type Attachment } from "./sending";

interface Props {
  host?: Host;
  files: Attachment[];
  error?: string;
  onChange: (files: Attachment[]) => void;
}

export function Attachments({ host, files, error, onChange }: Props) {
  // Lets a file be chosen again after it was built again.
  const reset = useRef<() => void>(null);
  const obstacle = obstacleTo(host);
  const change = (index: number, part: Partial<Attachment>) =>
    onChange(files.with(index, { ...files[index]!, ...part }));
  async function add(chosen: File[]) {
    onChange(withAdded(files, await Promise.all(chosen.map(attach))));
    reset.current?.();
  }
  return (
    <Stack role="group" aria-label="Files to send" gap="xs">
      <Group justify="space-between" align="start" wrap="nowrap">
        <div>
          <Input.Label labelElement="div">Files to send</Input.Label>
          <Input.Description>
            {obstacle ||
              "The program then runs in a scratch directory that holds them, so start it as ./NAME."}
          </Input.Description>
        </div>
        <FileButton
          multiple
          resetRef={reset}
          disabled={Boolean(obstacle)}
          inputProps={{ "aria-label": "Choose files" }}
          onChange={(chosen) => void add(chosen)}
        >
          {(props) => (
            <Button
              {...props}
              variant="subtle"
              size="compact-xs"
              flex="none"
              disabled={Boolean(obstacle)}
              leftSection={<Paperclip size={13} />}
            >
              Add files
            </Button>
          )}
        </FileButton>
      </Group>
      {files.map(({ path, executable, file }, index) => (
        <Group key={index} gap="xs" wrap="nowrap">
          <TextInput
            aria-label={`Path of file ${index + 1}`}
            className={classes.code}
            flex={1}
            spellCheck={false}
            error={Boolean(error)}
            value={path}
            onChange={({ currentTarget }) => change(index, { path: currentTarget.value })}
          />
          <Text size="xs" c="dimmed" w={72} ta="right">
            {file ? formatBytes(file.size) : "Add it again"}
          </Text>
          <Checkbox
            radius="sm"
            label="Executable"
            checked={executable}
            onChange={({ currentTarget }) => change(index, { executable: currentTarget.checked })}
          />
          <ActionIcon
            variant="subtle"
            color="gray"
            aria-label={`Remove file ${index + 1}`}
            onClick={() => onChange(files.toSpliced(index, 1))}
          >
            <X size={15} />
          </ActionIcon>
        </Group>
      ))}
      {error && <Input.Error role="alert">{error}</Input.Error>}
    </Stack>
  );
}
