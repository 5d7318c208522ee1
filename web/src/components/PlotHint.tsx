import { Paper } from "@mantine/core";
import type { ReactNode } from "react";
import plot from "./plot.module.css";

/** Stands beside the place at `share` of a plot's width, on the side that has more room. */
export function PlotHint({ share, children }: { share: number; children: ReactNode }) {
  const side = share < 0.5 ? { left: `${share * 100}%` } : { right: `${(1 - share) * 100}%` };
  return (
    <Paper withBorder shadow="md" px="sm" py={6} className={plot.hint} style={side}>
      {children}
    </Paper>
  );
}
