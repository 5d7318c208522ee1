import { Button, CloseButton, Group, Paper, Text } from "@mantine/core";
import { GitCompareArrows, Trash2 } from "lucide-react";
import { Link } from "wouter";
import { ForOperators } from "../../components/ForOperators";
import { formatCount } from "../../format/units";
import type { Report } from "../../gen/warpline/v1/api_pb";
import { compareHref } from "../../model/links";
import { MergeButton } from "./MergeButton";
import classes from "./reports.module.css";

interface Props {
  reports: Report[];
  onDelete: () => void;
  onClear: () => void;
}

export function SelectionBar({ reports, onDelete, onClear }: Props) {
  const [base, next] = reports.toSorted((a, b) => Number(a.createdUnixNs - b.createdUnixNs));
  if (!base) return null;
  return (
    <Paper
      role="region"
      aria-label="Selection"
      className={classes.selection}
      withBorder
      shadow="lg"
      p={8}
      pl="md"
    >
      <Group gap="xs">
        <Text size="sm" fw={600} mr={4}>
          {formatCount(reports.length)} selected
        </Text>
        {next && reports.length === 2 ? (
          <Button
            component={Link}
            href={compareHref(base.id, next.id)}
            size="xs"
            title="The older one is the baseline"
            leftSection={<GitCompareArrows size={14} />}
          >
            Compare
          </Button>
        ) : (
          <Text size="xs" c="dimmed" mr={4}>
            {next ? "Select just two to compare" : "Select one more to compare"}
          </Text>
        )}
        <ForOperators>
          <MergeButton reports={reports} label="Merge" />
          <Button variant="default" size="xs" leftSection={<Trash2 size={14} />} onClick={onDelete}>
            Delete…
          </Button>
        </ForOperators>
        <CloseButton aria-label="Clear the selection" onClick={onClear} />
      </Group>
    </Paper>
  );
}
