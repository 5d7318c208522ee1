import { NativeSelect, SimpleGrid, TextInput } from "@mantine/core";
import type { Draft, Problems } from "./draft";
import { DEFAULT_GPU_METRICS_HZ } from "./gpuMetrics";

const CHOICES: { value: Draft["gpuMetrics"]; label: string }[] = [
  { value: "default", label: "If the host keeps a history" },
  { value: "on", label: "Yes" },
  { value: "off", label: "No" },
];

interface Props {
  draft: Draft;
  errors: Problems;
  change: (part: Partial<Draft>) => void;
}

export function GpuMetricsFields({ draft, errors, change }: Props) {
  return (
    <SimpleGrid cols={{ sm: 2 }}>
      <NativeSelect
        label="Add activity, clocks and power"
        data={CHOICES}
        value={draft.gpuMetrics}
        onChange={({ currentTarget }) =>
          change({ gpuMetrics: currentTarget.value as Draft["gpuMetrics"] })
        }
      />
      <TextInput
        label="Readings a second"
        placeholder={String(DEFAULT_GPU_METRICS_HZ)}
        inputMode="numeric"
        disabled={draft.gpuMetrics !== "on"}
        value={draft.gpuMetricsRate}
        error={errors.gpuMetricsRate}
        onChange={({ currentTarget }) => change({ gpuMetricsRate: currentTarget.value })}
      />
    </SimpleGrid>
  );
}
