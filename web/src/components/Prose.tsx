import { Code } from "@mantine/core";

/** The server's text, in which backticks mark code. */
export function Prose({ text }: { text: string }) {
  return text
    .split(/`([^`]+)`/)
    .map((piece, index) => (index % 2 ? <Code key={index}>{piece}</Code> : piece));
}
