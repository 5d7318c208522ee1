import { create } from "@bufbuild/protobuf";
import { Group, Kbd, Modal, Stack, Text } from "@mantine/core";
import { RowKind, TimelineLabelSchema } from "../gen/warpline/v1/timeline_pb";
import { SHORTCUTS } from "./input/keys";
import type { TimelineModel } from "./model";
import { THREAD_STATES } from "./names";
import { useStore } from "./store";
import { Swatch } from "./Swatch";

export function Help({ model }: { model: TimelineModel }) {
  const isOpen = useStore(model.transient, ({ isHelpOpen }) => isHelpOpen);
  return (
    <Modal
      opened={isOpen}
      onClose={() => model.transient.set({ isHelpOpen: false })}
      title="Keys and mouse"
      closeButtonProps={{ "aria-label": "Close" }}
    >
      <Stack gap="md">
        {SHORTCUTS.map(({ title, entries }) => (
          <Stack key={title} gap={6}>
            <Text size="xs" fw={600} c="dimmed">
              {title}
            </Text>
            {entries.map(([keys, effect]) => (
              <Group key={effect} justify="space-between" wrap="nowrap">
                <Text size="sm">{effect}</Text>
                <Group gap={4} wrap="nowrap">
                  {keys.map((key) => (
                    <Kbd key={key} size="xs">
                      {key}
                    </Kbd>
                  ))}
                </Group>
              </Group>
            ))}
          </Stack>
        ))}
        {model.timeline.rows.some(({ kind }) => kind === RowKind.THREAD_STATE) && <ThreadStates />}
      </Stack>
    </Modal>
  );
}

function ThreadStates() {
  return (
    <Stack gap={6}>
      <Text size="xs" fw={600} c="dimmed">
        Thread states
      </Text>
      {THREAD_STATES.map(({ kind, title, meaning }) => (
        <Group key={kind} justify="space-between" wrap="nowrap">
          <Text size="sm">
            <Swatch label={create(TimelineLabelSchema, { kind })} />
            {title}
          </Text>
          <Text size="xs" c="dimmed">
            {meaning}
          </Text>
        </Group>
      ))}
    </Stack>
  );
}
