import { Box, Divider, Group, Paper, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { FigureRow, type Figure } from "./FigureRow";

interface Props {
  heading: string;
  /** Follows the heading. */
  scope?: string;
  reason: string;
  figures: Figure[];
  children?: ReactNode;
}

/** What a tab leads with. `children` stand beside the heading. */
export function HeadlineCard({ heading, scope, reason, figures, children }: Props) {
  return (
    <Paper component="section" aria-label="Verdict" withBorder>
      <Group p="lg" gap={48} style={{ rowGap: 12 }}>
        <Box flex="1 1 420px" miw={0} style={{ overflowWrap: "anywhere" }}>
          <Title order={2} fz={23} lh={1.3} lts={-0.2}>
            {heading}
            <Text span inherit fw={400} c="dimmed">
              {scope}
            </Text>
          </Title>
          <Text fz={15} c="dimmed" mt={4}>
            {reason}
          </Text>
        </Box>
        {children}
      </Group>
      {figures.length > 0 && (
        <>
          <Divider />
          <FigureRow figures={figures} px="lg" />
        </>
      )}
    </Paper>
  );
}
