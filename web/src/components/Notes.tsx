import { Alert } from "@mantine/core";
import { Info } from "lucide-react";
import { asSentence } from "../format/sentence";
import { Prose } from "./Prose";

/** What the server says limits its figures. */
export function Notes({ notes }: { notes: readonly string[] }) {
  if (notes.length === 0) return null;
  return (
    <Alert
      role="note"
      variant="default"
      bd="1px solid var(--color-border)"
      icon={<Info size={18} />}
      py="xs"
    >
      {notes.map((note, index) => (
        <div key={index}>
          <Prose text={asSentence(note)} />
        </div>
      ))}
    </Alert>
  );
}
