import { Modal, UnstyledButton } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { useMemo } from "react";
import { shortenSymbol } from "../format/symbol";
import { Copyable } from "./Copyable";
import classes from "./LongName.module.css";

/** A name on one line, which opens in full. */
export function LongName({ name, isSymbol }: { name: string; isSymbol: boolean }) {
  const [opened, { open, close }] = useDisclosure();
  const short = useMemo(() => (isSymbol ? shortenSymbol(name) : name), [name, isSymbol]);
  return (
    <>
      <UnstyledButton
        className={classes.name}
        title="Show the full name"
        aria-haspopup="dialog"
        onClick={open}
      >
        {short || "(unnamed)"}
      </UnstyledButton>
      <Modal
        opened={opened}
        onClose={close}
        title="Full name"
        size="xl"
        closeButtonProps={{ "aria-label": "Close" }}
      >
        <Copyable text={name} what="name" />
      </Modal>
    </>
  );
}
