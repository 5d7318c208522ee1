import { Badge, Loader } from "@mantine/core";
import { Ban, Check, Clock, TriangleAlert, X } from "lucide-react";
import type { RunStatus } from "./status";

const LOOKS = {
  waiting: { color: "gray", icon: <Clock size={12} /> },
  active: { color: "blue", icon: <Loader size={10} color="currentColor" /> },
  done: { color: "teal", icon: <Check size={12} /> },
  warning: { color: "yellow", icon: <TriangleAlert size={12} /> },
  failed: { color: "red", icon: <X size={12} /> },
  cancelled: { color: "gray", icon: <Ban size={12} /> },
};

export function StatusBadge({ status }: { status: RunStatus }) {
  const { color, icon } = LOOKS[status.kind];
  return (
    <Badge
      variant="light"
      color={color}
      c={color === "teal" ? "light-dark(#06694c, var(--mantine-color-teal-3))" : undefined}
      leftSection={icon}
      radius="sm"
      tt="none"
      fw={600}
      fz={12}
      lts={0}
      h={22}
      px={8}
      miw="max-content"
      title={status.detail}
    >
      {status.label}
    </Badge>
  );
}
