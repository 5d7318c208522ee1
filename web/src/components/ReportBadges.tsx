import { Badge, Group } from "@mantine/core";
import type { Report } from "../gen/warpline/v1/api_pb";
import { flagsOf, tagsOf, type Tone } from "../model/flags";

const COLORS: Record<Tone, string> = {
  error: "red",
  warning: "yellow",
  notice: "violet",
  plain: "gray",
};

export function FlagBadges({ report }: { report: Report }) {
  return flagsOf(report).map(({ label, tone, detail }) => (
    <Badge
      key={label}
      variant="light"
      color={COLORS[tone]}
      radius="sm"
      tt="none"
      fw={600}
      lts={0}
      px={7}
      title={detail}
    >
      {label}
    </Badge>
  ));
}

export function TagBadges({ report }: { report: Report }) {
  return (
    <Group gap={4}>
      {tagsOf(report).map((tag) => (
        <Badge
          key={tag}
          variant="default"
          radius="sm"
          tt="none"
          fw={400}
          lts={0}
          px={7}
          maw="min(100%, 280px)"
          title={tag}
        >
          {tag}
        </Badge>
      ))}
    </Group>
  );
}
