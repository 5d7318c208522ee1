import { ActionIcon, Button, Group, Input, Stack, TextInput } from "@mantine/core";
import { Plus, X } from "lucide-react";
import type { Variable } from "./draft";
import classes from "./runs.module.css";

interface Props {
  variables: Variable[];
  error?: string;
  onChange: (variables: Variable[]) => void;
}

export function Variables({ variables, error, onChange }: Props) {
  return (
    <Stack role="group" aria-label="Variables" gap={6}>
      <Group justify="space-between">
        <Input.Label labelElement="div">Variables</Input.Label>
        <Button
          variant="subtle"
          size="compact-xs"
          leftSection={<Plus size={13} />}
          onClick={() => onChange([...variables, { name: "", value: "" }])}
        >
          Add a variable
        </Button>
      </Group>
      {variables.length === 0 && (
        <Input.Description mt={-6}>The program gets the agent’s own, and these.</Input.Description>
      )}
      {variables.map((variable, index) => {
        const change = (part: Partial<Variable>) =>
          onChange(variables.with(index, { ...variable, ...part }));
        return (
          <Group key={index} className={classes.code} gap={6} wrap="nowrap">
            <TextInput
              aria-label={`Name of variable ${index + 1}`}
              placeholder="NAME"
              flex={2}
              spellCheck={false}
              autoFocus={!variable.name}
              aria-invalid={Boolean(error)}
              value={variable.name}
              onChange={(event) => change({ name: event.currentTarget.value })}
            />
            <TextInput
              aria-label={`Value of variable ${index + 1}`}
              placeholder="value"
              flex={3}
              spellCheck={false}
              value={variable.value}
              onChange={(event) => change({ value: event.currentTarget.value })}
            />
            <ActionIcon
              variant="subtle"
              color="gray"
              aria-label={`Remove variable ${index + 1}`}
              onClick={() => onChange(variables.toSpliced(index, 1))}
            >
              <X size={15} />
            </ActionIcon>
          </Group>
        );
      })}
      {error && <Input.Error>{error}</Input.Error>}
    </Stack>
  );
}
