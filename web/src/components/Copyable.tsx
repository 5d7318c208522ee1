import { ActionIcon, CopyButton } from "@mantine/core";
import { Check, Copy } from "lucide-react";
import classes from "./Copyable.module.css";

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
              {copied ? <Check size={15} /> : <Copy size={15} />}
            </ActionIcon>
          );
        }}
      </CopyButton>
    </div>
  );
}
