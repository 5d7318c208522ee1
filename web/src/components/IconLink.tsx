import { ActionIcon } from "@mantine/core";
import type { LucideIcon } from "lucide-react";
import { Link } from "wouter";

interface Props {
  href: string;
  label: string;
  icon: LucideIcon;
}

export function IconLink({ href, label, icon: Icon }: Props) {
  return (
    <ActionIcon
      component={Link}
      href={href}
      size="sm"
      variant="subtle"
      color="gray"
      aria-label={label}
      title={label}
    >
      <Icon size={14} />
    </ActionIcon>
  );
}
