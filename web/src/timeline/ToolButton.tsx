import { ActionIcon, Tooltip } from "@mantine/core";
import type { LucideIcon } from "lucide-react";

interface Props {
  icon: LucideIcon;
  label: string;
  /** The key that does the same. */
  hint?: string;
  onClick: () => unknown;
}

export function ToolButton({ icon: ButtonIcon, label, hint, onClick }: Props) {
  return (
    <Tooltip label={hint ? `${label} (${hint})` : label} fz="xs" openDelay={300}>
      <ActionIcon variant="subtle" color="gray" aria-label={label} onClick={() => onClick()}>
        <ButtonIcon size={16} aria-hidden />
      </ActionIcon>
    </Tooltip>
  );
}
