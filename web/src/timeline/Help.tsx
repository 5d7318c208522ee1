import { Group, Kbd, Modal, Stack, Text } from "@mantine/core";
import { SHORTCUTS } from "./input/keys";
import type { TimelineModel } from "./model";
import { useStore } from "./store";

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
      </Stack>
    </Modal>
  );
}
