import { Group, Paper, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import classes from "./pipeline.module.css";

export function Card(props: { title: string; remark?: string; children?: ReactNode }) {
  const { title, remark, children } = props;
  return (
    <Paper component="section" aria-label={title} withBorder px="lg" py="md">
      <Group gap="sm" align="baseline" style={{ rowGap: 0 }}>
        <Title order={3} size="h4">
          {title}
        </Title>
        <Text size="xs" c="dimmed">
          {remark}
        </Text>
      </Group>
      {children}
    </Paper>
  );
}

export interface Fact {
  name: string;
  value: string;
  description?: string;
}

/** Names and values under a heading. There is nothing without either a fact or a remark. */
export function Facts(props: { title: string; remark?: string; facts: readonly Fact[] }) {
  const { title, remark, facts } = props;
  if (facts.length === 0 && !remark) return null;
  return (
    <div role="group" aria-label={title} className={classes.facts}>
      <h4>{title}</h4>
      {remark && (
        <Text size="xs" c="dimmed" mb={2}>
          {remark}
        </Text>
      )}
      <dl>
        {facts.map(({ name, value, description }, index) => (
          <div key={index}>
            <dt title={description || undefined}>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}
