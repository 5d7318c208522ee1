/* eslint-disable no-control-regex -- Control characters are what this file is about. */

export const MAX_LINES = 2000;
const MAX_LINE_LENGTH = 1000;
const NEWLINE = 10;

// A control sequence; a string such as a window title, which a line's end cuts off; any other.
const ESCAPE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])/g;
const UNFINISHED_ESCAPE = /\x1b(?:\[[ -?]{0,64}|[\]PX^_][^\x07\x1b\n]{0,1024}\x1b?|[ -/]{0,4})$/;
// With the marks that reorder text, by which output could pass for something else.
const UNPRINTABLE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

export interface Block {
  isStderr: boolean;
  text: string;
}

interface Line extends Block {
  number: number;
  prefix: string;
}

interface Stream {
  isStderr: boolean;
  /** Before each of its lines. */
  prefix: string;
  decoder: TextDecoder;
  /** The start of an escape sequence whose end has not arrived. */
  held: string;
  /** The line that has not ended. Each stream has its own, so neither garbles the other's. */
  line?: Line;
  /** After a carriage return, by which a progress bar redraws itself. */
  overwrites: boolean;
}

/** Where the last MAX_LINES whole lines start, or 0 if there are no more than those. */
function startOfLastLines(data: Uint8Array): number {
  let count = 0;
  for (let at = data.length - 1; at >= 0; at--) {
    if (data[at] === NEWLINE && ++count > MAX_LINES) return at + 1;
  }
  return 0;
}

function countLines(data: Uint8Array): number {
  let count = 0;
  for (let at = 0; at < data.length; at++) if (data[at] === NEWLINE) count++;
  return count;
}

/** The last lines of a program's output as plain text, however its bytes were cut into pieces. */
export class Transcript {
  /** How many earlier lines are no longer held. */
  dropped = 0;
  private lines: Line[] = [];
  private readonly streams = new Map<string, Stream>();

  /** `host` is given in a run on several hosts. */
  add(data: Uint8Array, isStderr: boolean, host = ""): void {
    const stream = this.streamOf(isStderr, host);
    const keptFrom = startOfLastLines(data);
    if (keptFrom > 0) {
      // Lines that would be dropped at once are only counted, which is many times faster.
      const secondLine = data.indexOf(NEWLINE) + 1;
      this.read(stream, data.subarray(0, secondLine));
      this.dropped += this.lines.length + countLines(data.subarray(secondLine, keptFrom));
      this.lines = [];
    }
    this.read(stream, data.subarray(keptFrom));
  }

  /** Whole lines, with neighbours from one stream joined. */
  blocks(): Block[] {
    const blocks: Block[] = [];
    for (const { isStderr, prefix, text } of this.lines) {
      const last = blocks.at(-1);
      if (last?.isStderr === isStderr) last.text += `${prefix}${text}\n`;
      else blocks.push({ isStderr, text: `${prefix}${text}\n` });
    }
    return blocks;
  }

  private streamOf(isStderr: boolean, host: string): Stream {
    const key = `${isStderr} ${host}`;
    const stream = this.streams.get(key) ?? {
      isStderr,
      prefix: host && `${host}: `,
      decoder: new TextDecoder(),
      held: "",
      overwrites: false,
    };
    this.streams.set(key, stream);
    return stream;
  }

  private read(stream: Stream, data: Uint8Array): void {
    const text = stream.held + stream.decoder.decode(data, { stream: true });
    stream.held = UNFINISHED_ESCAPE.exec(text)?.[0] ?? "";
    const plain = text
      .slice(0, text.length - stream.held.length)
      .replace(ESCAPE, "")
      .replace(UNPRINTABLE, "");

    for (const part of plain.split(/([\r\n])/)) {
      if (part === "\r") {
        stream.overwrites = true;
      } else if (part === "\n") {
        this.lineOf(stream);
        stream.line = undefined;
      } else if (part !== "") {
        this.write(stream, part);
      }
    }
    const excess = Math.max(0, this.lines.length - MAX_LINES);
    this.lines = this.lines.slice(excess);
    this.dropped += excess;
  }

  private lineOf(stream: Stream): Line {
    if (!stream.line || stream.line.number < this.dropped) {
      const number = this.dropped + this.lines.length;
      stream.line = { number, isStderr: stream.isStderr, prefix: stream.prefix, text: "" };
      this.lines.push(stream.line);
    }
    return stream.line;
  }

  private write(stream: Stream, text: string): void {
    if (stream.overwrites) this.lineOf(stream).text = "";
    stream.overwrites = false;
    for (let start = 0; start < text.length;) {
      if (stream.line?.text.length === MAX_LINE_LENGTH) stream.line = undefined;
      const line = this.lineOf(stream);
      const end = start + MAX_LINE_LENGTH - line.text.length;
      line.text += text.slice(start, end);
      start = end;
    }
  }
}
