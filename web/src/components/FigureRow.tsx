import { SimpleGrid, Text } from "@mantine/core";

export type Figure = [label: string, value: string, detail: string];

/** Up to seven figures side by side. */
export function FigureRow({ figures, px = "md" }: { figures: Figure[]; px?: "md" | "lg" }) {
  return (
    <SimpleGrid cols={{ base: 2, xs: 4, md: 7 }} px={px} py="md">
      {figures.map(([label, value, detail]) => (
        <div key={label} role="group" aria-label={label}>
          <Text size="xs" fw={500}>
            {label}
          </Text>
          <Text fz={20} fw={600} lh={1.4}>
            {value}
          </Text>
          <Text size="xs" c="dimmed">
            {detail}
          </Text>
        </div>
      ))}
    </SimpleGrid>
  );
}
