import { Box, ColorSwatch, Group, Paper, Switch, Text, Title } from "@mantine/core";
import { useMemo, type ReactNode } from "react";
import { useViewParams } from "../../components/useViewParams";
import { formatCount } from "../../format/units";
import type { Frames } from "../../gen/warpline/v1/frames_pb";
import { CPU_COLOR, FRAME_COLOR, GPU_COLOR, HITCH_COLOR } from "./colors";
import { Plot } from "./Plot";
import { lengthOf, pointsOf, scaleOf } from "./geometry";
import { readChoice, writeChoice } from "./view";

/** `children` stand under the chart. */
export function FrameChart({ frames, children }: { frames: Frames; children: ReactNode }) {
  const [params, change] = useViewParams();
  const choice = readChoice(params);
  const holdsAll = params.has("scale");
  const points = useMemo(() => pointsOf(frames), [frames]);
  const scale = useMemo(() => points[0] && scaleOf(points, holdsAll), [points, holdsAll]);
  if (!scale) return null;
  const perPoint = lengthOf(points[0]!);
  const legend = [
    { label: "Frame time", color: FRAME_COLOR, isShown: true },
    { label: "GPU busy", color: GPU_COLOR, isShown: points.some((p) => p.gpuNs !== undefined) },
    { label: "CPU busy", color: CPU_COLOR, isShown: points.some((p) => p.cpuNs !== undefined) },
    { label: "Hitch", color: HITCH_COLOR, isShown: frames.hitches.length > 0 },
  ].filter(({ isShown }) => isShown);
  return (
    <Paper component="section" aria-label="Frame times" withBorder px="lg" py="md">
      <Group gap="md" mb={4} style={{ rowGap: 4 }}>
        <Box flex="1 1 320px">
          <Title order={2} size="h4">
            Frame times
          </Title>
          <Text size="xs" c="dimmed">
            Drag over frames to choose them, or click one. Arrow keys step, and N and P go from
            hitch to hitch.
            {perPoint > 1 &&
              ` Each point gives the mean and the longest of ${formatCount(perPoint)} frames.`}
          </Text>
        </Box>
        {legend.map(({ label, color }) => (
          <Group key={label} gap={5} fz="xs" wrap="nowrap">
            <ColorSwatch color={color} size={9} withShadow={false} />
            {label}
          </Group>
        ))}
        {scale.hasOutliers && (
          <Switch
            size="xs"
            label="Fit the longest"
            checked={holdsAll}
            onChange={({ currentTarget }) => change({ scale: currentTarget.checked ? "all" : "" })}
          />
        )}
      </Group>
      <Plot
        points={points}
        scale={scale}
        frame={choice.frame}
        choose={(part) => change(writeChoice({ ...choice, ...part }))}
      />
      {children}
    </Paper>
  );
}
