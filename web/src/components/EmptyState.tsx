import { Stack, Text, ThemeIcon, Title } from "@mantine/core";
import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

interface Props {
  icon: LucideIcon;
  color?: string;
  title: string;
  detail: ReactNode;
  /** What the user can do next. */
  children?: ReactNode;
}

export function EmptyState({ icon: Icon, color, title, detail, children }: Props) {
  return (
    <Stack align="center" gap="xs" py={56} px="md">
      <ThemeIcon variant="light" color={color} size={48} radius="xl">
        <Icon size={24} />
      </ThemeIcon>
      <Title order={2} size="h4">
        {title}
      </Title>
      <Text size="sm" c="dimmed" ta="center" maw={480} mb="xs" style={{ overflowWrap: "anywhere" }}>
        {detail}
      </Text>
      {children}
    </Stack>
  );
}
