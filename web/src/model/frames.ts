// What the frames of call stacks are called.
import { shortenSymbol } from "../format/symbol";
import { FrameKind, type NamedFrame } from "../gen/warpline/v1/cpu_pb";

export type FrameClass = "python" | "program" | "library" | "other";

const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export function classOf({ kind, module }: NamedFrame): FrameClass {
  if (kind === FrameKind.PYTHON) return "python";
  if (kind !== FrameKind.NATIVE) return "other";
  // The frame of a traced OS call has no module.
  return /^$|\.so(\.|$| )|^\[vdso]$/.test(baseName(module)) ? "library" : "program";
}

export function frameName({ kind, name }: NamedFrame): string {
  return (kind === FrameKind.NATIVE ? shortenSymbol(name) : name) || "(unknown)";
}

/** "/src/train.py:12", or empty without a file. */
export function sourceOf({ file, line }: NamedFrame): string {
  return file && line ? `${file}:${line}` : file;
}

/** "train.py:12", or else "libc.so.6". */
export function shortPlace(frame: NamedFrame): string {
  return baseName(sourceOf(frame) || frame.module);
}

export function describeFrame(frame: NamedFrame): string {
  return [frame.name, sourceOf(frame), frame.module].filter(Boolean).join("\n");
}
