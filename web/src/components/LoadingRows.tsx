import { Skeleton, Stack } from "@mantine/core";

export function LoadingRows({ height }: { height: number }) {
  return (
    <Stack role="status" aria-label="Loading" gap="sm" p="md">
      {[1, 0.8, 0.6, 0.4, 0.2].map((opacity) => (
        <Skeleton key={opacity} height={height} opacity={opacity} />
      ))}
    </Stack>
  );
}
