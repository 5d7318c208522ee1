import { Button, Group, Stack } from "@mantine/core";
import { useEffect, type ReactNode } from "react";
import type { Figure, KernelAnalysis } from "../../gen/warpline/v1/kernels_pb";
import { showCard } from "./cards";
import { MemoryDiagram } from "./charts/MemoryDiagram";
import { OccupancyChart, OccupancyLimits } from "./charts/Occupancy";
import { RooflineChart } from "./charts/RooflineChart";
import { Card, Figures } from "./Figures";
import classes from "./KernelPage.module.css";
import { stallColor } from "./source/colors";
import { Source } from "./source/Source";

/** The cards of each row. Any other section follows them. */
const ROWS = [
  ["speed_of_light", "roofline"],
  ["memory"],
  ["pipes", "instructions"],
  ["scheduler", "stalls"],
  ["occupancy"],
  ["source"],
];

const HINTS = new Map([
  ["speed_of_light", "How close each part of the GPU came to its peak."],
  ["roofline", "Work against DRAM traffic. No kernel can rise above its roof."],
  ["memory", "Arrows point the way that data moves."],
  ["pipes", "Each of its own peak."],
  ["stalls", "What warps did between their instructions."],
  ["source", "Where samples found the warps, and what they waited for."],
]);

interface Part {
  id: string;
  title: string;
  body: ReactNode;
}

function throughputColor({ id }: Figure): string | undefined {
  return /memory|dram|l1|l2/.test(id) ? "var(--color-copy)" : undefined;
}

function partsOf({ sections, memory, occupancy, roofline, source }: KernelAnalysis) {
  const parts = new Map<string, Part>();
  const charted = [
    ...(memory?.flows.map(({ amount }) => amount?.id) ?? []),
    ...(memory?.units.map(({ hitRate }) => hitRate?.id) ?? []),
  ];
  for (const section of sections) {
    const { id, title } = section;
    const body =
      id === "speed_of_light" ? (
        <Figures section={section} meters colorOf={throughputColor} />
      ) : id === "stalls" ? (
        <Figures section={section} colorOf={({ id }) => stallColor(id.replace(/^stall_/, ""))} />
      ) : (
        <Figures
          section={section}

          charted={charted}
        />
      );
    parts.set(id, { id, title, body });
  }
  /** Puts a chart together with the figures of the same section, if there are any. */
  function add(id: string, title: string, around: (figures: ReactNode) => ReactNode) {
    const part = parts.get(id);
    parts.set(id, { id, title: part?.title ?? title, body: around(part?.body) });
  }
  if (roofline) add("roofline", "Roofline", () => <RooflineChart roofline={roofline} />);
  if (source) add("source", "Source", () => <Source source={source} />);
  if (memory) {
    add("memory", "Memory", (figures) => (
      <Stack>
        <MemoryDiagram chart={memory} />
        {figures}
      </Stack>
    ));
  }
  if (occupancy) {
    add("occupancy", "Occupancy", (figures) => (
      <div className={classes.beside}>
        <Stack>
          <OccupancyLimits occupancy={occupancy} />
          {figures}
        </Stack>
        <OccupancyChart occupancy={occupancy} />
      </div>
    ));
  }
  return parts;
}

export function Sections({ analysis }: { analysis: KernelAnalysis }) {
  useEffect(() => {
    const opened = new URLSearchParams(location.search);
    if (!opened.has("line") && !opened.has("instruction")) return undefined;
    // The shell scrolls to the top when the path changes.
    const frame = requestAnimationFrame(() => showCard("source"));
    return () => cancelAnimationFrame(frame);
  }, []);

  const parts = partsOf(analysis);
  const others = [...parts.keys()].filter((id) => !ROWS.flat().includes(id));
  const rows = [...ROWS, ...others.map((id) => [id])].map((row) =>
    row.flatMap((id) => parts.get(id) ?? []),
  );
  return (
    <>
      <Group component="nav" aria-label="Sections" gap={0} className={classes.contents}>
        {rows.flat().map(({ id, title }) => (
          <Button
            key={id}
            size="compact-sm"
            fz={13}
            fw={500}
            variant="subtle"
            onClick={() => showCard(id)}
          >
            {title}
          </Button>
        ))}
      </Group>
      {rows.map((row, index) => (
        <div key={index} className={classes.pair}>
          {row.map(({ id, title, body }) => (
            <Card key={id} id={id} title={title} hint={HINTS.get(id)}>
              {body}
            </Card>
          ))}
        </div>
      ))}
    </>
  );
}
