import { ActionIcon, CopyButton } from "@mantine/core";
import classes from "./Copyable.module.css";
import { Icon } from "./Icon";

/** Code of any length with a button that copies it. `what` names it: "command". */
export function Copyable({ text, what }: { text: string; what: string }) {
  return (
    <div className={classes.box}>
      <code className={classes.text}>{text}</code>
      <CopyButton value={text}>
        {({ copied, copy }) => {
          const label = copied ? "Copied" : `Copy the ${what}`;
          return (
            <ActionIcon
              variant="subtle"
              color="gray"
              aria-label={label}
              title={label}
              onClick={copy}
            >
              <Icon name={copied ? "check" : "copy"} />
            </ActionIcon>
          );
        }}
      </CopyButton>
    </div>
  );
}
