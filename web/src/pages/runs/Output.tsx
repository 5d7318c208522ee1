import { Button, Group, Paper, Title } from "@mantine/core";
import { ArrowDownToLine } from "lucide-react";
import { useLayoutEffect, useRef, useState } from "react";
import { countOf } from "../../format/units";
import classes from "./runs.module.css";
import type { Block } from "./transcript";

const NEAR_END_PX = 24;

interface Props {
  blocks: Block[];
  droppedLines: number;
  ended: boolean;
}

/** Keeps its end in view until the reader scrolls away from it. */
export function Output({ blocks, droppedLines, ended }: Props) {
  const log = useRef<HTMLPreElement>(null);
  const [following, setFollowing] = useState(true);
  useLayoutEffect(() => {
    if (following) log.current?.scrollTo(0, log.current.scrollHeight);
  }, [blocks, following]);

  return (
    <Paper withBorder>
      <Group px="md" h={42} justify="space-between">
        <Title order={2} size="h6">
          Output
        </Title>
        {!following && (
          <Button
            variant="subtle"
            size="compact-xs"
            leftSection={<ArrowDownToLine size={13} />}
            onClick={() => setFollowing(true)}
          >
            Go to the end
          </Button>
        )}
      </Group>
      <pre
        ref={log}
        className={classes.output}
        role="log"
        aria-label="Output"
        aria-live="off"
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          setFollowing(scrollHeight - scrollTop - clientHeight < NEAR_END_PX)
        }
      >
        {droppedLines > 0 && (
          <span className={classes.note}>{countOf(droppedLines, "earlier line")} not shown</span>
        )}
        {blocks.length === 0 && (
          <span className={classes.note}>
            {ended ? "No output." : "No output yet."} A local <code>warpline profile</code> prints
            to its own terminal instead.
          </span>
        )}
        {blocks.map(({ isStderr, text }, index) => (
          <span key={index} className={isStderr ? classes.stderr : undefined}>
            {text}
          </span>
        ))}
      </pre>
    </Paper>
  );
}
