import { ActionIcon, CopyButton, Group, Text, UnstyledButton } from "@mantine/core";
import {
  Check as Tick,
  CircleCheck,
  CircleHelp,
  CircleMinus,
  Clock,
  Copy,
  Lock,
  TriangleAlert,
  Wrench,
} from "lucide-react";
import { CheckStatus, type Check, type HostInfo } from "../../gen/warpline/v1/run_pb";
import { problemsOf, splitCode } from "./describe";
import classes from "./hosts.module.css";

const TITLES = new Map([
  ["gpu_trace", "GPU tracing"],
  ["gpu_counters", "GPU counters"],
  ["cpu_sampling", "CPU sampling"],
  ["attach", "Attaching"],
]);

// Each has a shape and a word of its own, so that none depends on its colour.
const LOOKS = {
  [CheckStatus.OK]: { word: "Ready", Icon: CircleCheck, tone: "good" },
  [CheckStatus.DENIED]: { word: "Denied", Icon: Lock, tone: "bad" },
  [CheckStatus.BUSY]: { word: "Busy", Icon: Clock, tone: "doubtful" },
  [CheckStatus.UNAVAILABLE]: { word: "Unavailable", Icon: CircleMinus, tone: "doubtful" },
  [CheckStatus.UNKNOWN]: { word: "Unknown", Icon: CircleHelp, tone: "plain" },
};

function lookOf({ id, status }: Check) {
  // A newer agent may know more checks and states than this page.
  return { title: TITLES.get(id) ?? id, ...(LOOKS[status] ?? LOOKS[CheckStatus.UNKNOWN]) };
}

export function CheckMarks({ checks }: { checks: Check[] }) {
  return checks.map((check) => {
    const { title, word, Icon, tone } = lookOf(check);
    return (
      <Group key={check.id} gap={4} fz="xs" c="dimmed" title={word}>
        <Icon size={14} className={classes[tone]} role="img" aria-label={word} />
        {title}
      </Group>
    );
  });
}

export function Checks({ checks }: { checks: Check[] }) {
  return (
    <ul className={classes.checks} aria-label="Checks">
      {checks.map((check) => {
        const { title, word, Icon, tone } = lookOf(check);
        return (
          <li key={check.id}>
            <Text inherit fw={600}>
              {title}
            </Text>
            <Group gap={6} h={20} wrap="nowrap" className={classes[tone]}>
              <Icon size={15} />
              {word}
            </Group>
            <Advice check={check} />
          </li>
        );
      })}
    </ul>
  );
}

export function Problems({ info }: { info: HostInfo }) {
  const problems = problemsOf(info);
  if (problems.length === 0) return null;
  return (
    <ul className={classes.checks} aria-label="Problems with GPUs and drivers">
      {problems.map(({ title, detail, problem }, index) => (
        <li key={index}>
          <div>
            <Text inherit fw={600}>
              {title}
            </Text>
            <Text size="xs" c="dimmed">
              {detail}
            </Text>
          </div>
          <Group gap={6} h={20} wrap="nowrap" className={classes.doubtful}>
            <TriangleAlert size={15} />
            Problem
          </Group>
          <div>
            <WithCode text={problem} />
          </div>
        </li>
      ))}
    </ul>
  );
}

/** What a check found, and its fix. */
export function Advice({ check }: { check: Check }) {
  return (
    <div>
      <WithCode text={check.detail} />
      {check.fix && <Fix text={check.fix} title={lookOf(check).title} />}
    </div>
  );
}

function Fix({ text, title }: { text: string; title: string }) {
  return (
    <div className={classes.fix}>
      <Wrench size={14} role="img" aria-label="Fix" />
      <div>
        <WithCode text={text} />
      </div>
      <CopyButton value={text}>
        {({ copied, copy }) => {
          const label = copied ? "Copied" : `Copy the fix for ${title}`;
          return (
            <ActionIcon
              variant="subtle"
              color="gray"
              size="sm"
              aria-label={label}
              title={label}
              onClick={copy}
            >
              {copied ? <Tick size={14} /> : <Copy size={14} />}
            </ActionIcon>
          );
        }}
      </CopyButton>
    </div>
  );
}

/** Each piece of code copies itself, ready for a terminal. */
function WithCode({ text }: { text: string }) {
  return splitCode(text).map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      <CopyButton key={index} value={part}>
        {({ copied, copy }) => (
          <UnstyledButton
            className={classes.code}
            title={copied ? "Copied" : "Copy"}
            onClick={copy}
          >
            {part} {copied ? <Tick size={11} /> : <Copy size={11} />}
          </UnstyledButton>
        )}
      </CopyButton>
    ),
  );
}
