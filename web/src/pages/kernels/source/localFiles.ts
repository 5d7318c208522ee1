import { useState } from "react";
import { formatBytes } from "../../../format/units";

const MAX_BYTES = 16 << 20;

export interface LocalFile {
  name: string;
  text: string;
}

/** By the path in the report. They serve every kernel until the page is reloaded. */
let remembered: ReadonlyMap<string, LocalFile> = new Map();

async function read(file: File): Promise<LocalFile> {
  if (file.size > MAX_BYTES) {
    throw new Error(`${file.name} is larger than ${formatBytes(MAX_BYTES)}.`);
  }
  const text = await file.text();
  if (text.includes("\0")) throw new Error(`${file.name} is not a text file.`);
  return { name: file.name, text };
}

/** Source files from the user's own machine. They never leave the browser. */
export function useLocalFiles() {
  const [files, setFiles] = useState(remembered);
  const [problem, setProblem] = useState<{ path: string; message: string }>();
  async function open(path: string, file: File) {
    try {
      const local = await read(file);
      remembered = new Map(remembered).set(path, local);
      setFiles(remembered);
      setProblem(undefined);
    } catch (error) {
      setProblem({ path, message: (error as Error).message });
    }
  }
  return { files, problem, open };
}
