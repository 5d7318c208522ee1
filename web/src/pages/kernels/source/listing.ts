import type {
  KernelSource,
  KernelSource_Instruction as Instruction,
  KernelSource_Line as Line,
} from "../../../gen/warpline/v1/kernels_pb";
import { parseIndex } from "../../../model/kernels";

/** A longer line is cut, as a browser is slow to lay it out. */
const MAX_LINE_LENGTH = 1000;

export interface Selection {
  /** A position in `files`, and a line from 1; 0 if there is none. */
  file: number;
  line: number;
  /** A position in `instructions`. */
  instruction?: number;
}

export interface SourceRow {
  number: number;
  text: string;
  sampled?: Line;
}

export function baseName(path: string): string {
  return path.split(/[/\\]/).at(-1) || path;
}

export function splitLines(text: string): string[] {
  return text
    .replace(/\r?\n$/, "")
    .split(/\r?\n/)
    .map((line) => (line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line));
}

/** Every line of `text`, and then the sampled lines that it lacks, so that none is lost. */
export function rowsOf(lines: Line[], file: number, text: string[] = []): SourceRow[] {
  const sampled = new Map(lines.filter((one) => one.file === file).map((one) => [one.line, one]));
  const beyond = [...sampled.keys()].filter((line) => line > text.length).sort((a, b) => a - b);
  return [...text.map((_, index) => index + 1), ...beyond].map((number) => ({
    number,
    text: text[number - 1] ?? "",
    sampled: sampled.get(number),
  }));
}

export function belongsTo(instruction: Instruction, { file, line }: Selection): boolean {
  return line > 0 && instruction.file === file && instruction.line === line;
}

/** The position of the instruction with the most samples, of the selected line if there is one. */
export function hottestInstruction(instructions: Instruction[], at: Selection): number | undefined {
  let hottest: number | undefined;
  for (const [position, instruction] of instructions.entries()) {
    if (at.line > 0 && !belongsTo(instruction, at)) continue;
    if (hottest === undefined || instruction.samples > instructions[hottest]!.samples) {
      hottest = position;
    }
  }
  return hottest;
}

/** What the address selects, or else the line with the most samples. */
export function selectionOf(source: KernelSource, params: URLSearchParams): Selection {
  const [file, line, position] = ["file", "line", "instruction"].map((key) =>
    parseIndex(params.get(key)),
  );
  const hasFile = file !== undefined && file < source.files.length;
  const instruction = position === undefined ? undefined : source.instructions[position];
  if (instruction) {
    const shown = instruction.file ?? (hasFile ? file : (source.lines[0]?.file ?? 0));
    return { file: shown, line: instruction.line, instruction: position };
  }
  const hottest = source.lines.find((one) => !hasFile || one.file === file);
  return {
    file: hasFile ? file : (hottest?.file ?? 0),
    line: (hasFile ? line : undefined) ?? hottest?.line ?? 0,
  };
}

export function mostSamples(items: { samples: bigint }[]): number {
  return items.reduce((most, { samples }) => Math.max(most, Number(samples)), 0);
}

export function formatOffset(offset: number): string {
  return offset.toString(16).padStart(4, "0");
}
