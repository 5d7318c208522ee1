import { expect, test } from "vitest";
import { MAX_LINES, Transcript } from "./transcript";

const bytes = (text: string) => new TextEncoder().encode(text);
const textOf = (transcript: Transcript) => transcript.blocks()[0]?.text;

test.each([
  ["\x1b[1;31mred\x1b[0m \x1b[2J\x1b(Bé😀", "red é😀\n"],
  ["\x1b]0;title\x07a\x1b]8;;http://x\x1b\\b\x1b]never ends\nc", "ab\nc\n"],
  [" 10%\r 20%\r100%\r\n\ndone\r", "100%\n\ndone\n"],
  ["a\0\x08\u202e\u009bb\tc", "ab\tc\n"],
])("%j is plain text wherever it is cut", (output, plain) => {
  const data = bytes(output);
  for (let cut = 0; cut <= data.length; cut++) {
    const transcript = new Transcript();
    transcript.add(data.slice(0, cut), false);
    transcript.add(data.slice(cut), false);
    expect(textOf(transcript), `cut at ${cut}`).toBe(plain);
  }
});

test("the streams do not break each other's lines", () => {
  const transcript = new Transcript();
  transcript.add(bytes("one "), false);
  transcript.add(bytes("oops\n"), true);
  transcript.add(bytes("line\n"), false);
  expect(transcript.blocks()).toEqual([
    { isStderr: false, text: "one line\n" },
    { isStderr: true, text: "oops\n" },
  ]);
});

test("only the end is kept, even of output without line breaks", () => {
  const transcript = new Transcript();
  transcript.add(bytes("open"), true);
  transcript.add(bytes(`${"x".repeat(1000 * (MAX_LINES + 5))}end`), false);
  transcript.add(bytes("later"), true);
  expect(transcript.dropped).toBe(8);
  expect(textOf(transcript)).toHaveLength(1001 * (MAX_LINES - 2) + 4);
  expect(transcript.blocks()[1]?.text).toBe("later\n");
});

test("a long piece gives the same as its parts", () => {
  const text = Array.from({ length: 3 * MAX_LINES }, (_, line) => `\x1b[1mé ${line}\n`).join("");
  const data = bytes(`${text}unfinished`);
  const [whole, parts] = [new Transcript(), new Transcript()];
  for (const transcript of [whole, parts]) {
    transcript.add(bytes("open line"), true);
    transcript.add(data.subarray(0, 5), false);
  }
  whole.add(data.subarray(5), false);
  for (let at = 5; at < data.length; at += 99) parts.add(data.subarray(at, at + 99), false);
  expect(whole.dropped).toBe(2 * MAX_LINES + 2);
  expect([whole.dropped, whole.blocks()]).toEqual([parts.dropped, parts.blocks()]);
});

test("each host has lines of its own, after its name", () => {
  const transcript = new Transcript();
  transcript.add(bytes("one\ntw"), false, "a");
  transcript.add(bytes("other\n"), false, "b");
  transcript.add(bytes("o\n"), false, "a");
  expect(textOf(transcript)).toBe("a: one\na: two\nb: other\n");
});
