import { Checkbox, NativeSelect, SimpleGrid, TextInput } from "@mantine/core";
import type { Draft, Problems } from "./draft";

const FRAME_ENDS: { value: Draft["frameEnd"]; label: string }[] = [
  { value: "", label: "Whichever the program has" },
  { value: "present", label: "Each present" },
  { value: "label", label: "A debug label" },
  { value: "submit", label: "Each submission" },
];

interface Props {
  draft: Draft;
  errors: Problems;
  change: (part: Partial<Draft>) => void;
}

export function VulkanFields({ draft, errors, change }: Props) {
  return (
    <>
      <SimpleGrid cols={{ sm: 2 }}>
        <NativeSelect
          label="What ends a frame"
          data={FRAME_ENDS}
          value={draft.frameEnd}
          onChange={({ currentTarget }) =>
            change({ frameEnd: currentTarget.value as Draft["frameEnd"] })
          }
        />
        <TextInput
          label="Debug label"
          spellCheck={false}
          disabled={draft.frameEnd !== "label"}
          value={draft.frameLabel}
          error={errors.frameLabel}
          onChange={({ currentTarget }) => change({ frameLabel: currentTarget.value })}
        />
      </SimpleGrid>
      <Checkbox
        radius="sm"
        label="Time each draw, at more overhead"
        description="Otherwise, each run of draws with one pipeline"
        checked={draft.timeDraws}
        onChange={({ currentTarget }) => change({ timeDraws: currentTarget.checked })}
      />
    </>
  );
}
