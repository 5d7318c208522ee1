import { Alert } from "@mantine/core";
import { Info } from "lucide-react";

/** What the server says limits its figures. */
export function Notes({ notes }: { notes: readonly string[] }) {
  if (notes.length === 0) return null;
  return (
    <Alert role="note" color="gray" icon={<Info size={18} />} py="xs">
      {notes.map((note, index) => (
        <div key={index}>{note.charAt(0).toUpperCase() + note.slice(1)}</div>
      ))}
    </Alert>
  );
}
