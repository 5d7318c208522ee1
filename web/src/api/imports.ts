// Files on their way to the server. They outlive the page that they were dropped on.

import { useSyncExternalStore } from "react";
import { Warpline, type Report } from "../gen/warpline/v1/api_pb";
import { reportsChanged } from "./catalog";
import { call } from "./client";
import { uploadFile } from "./upload";

export interface Import {
  id: number;
  file: File;
  stage: "waiting" | "uploading" | "reading" | "done" | "failed";
  sentBytes: number;
  report?: Report;
  error?: string;
  stop: AbortController;
}

let imports: Import[] = [];
let lastId = 0;
// One at a time, so that reports arrive in the order of their files.
let queue = Promise.resolve();
const listeners = new Set<() => void>();

function askBeforeLeaving(event: BeforeUnloadEvent): void {
  event.preventDefault();
}

function publish(next: Import[]): void {
  imports = next;
  const unsent = imports.some(({ stage }) => stage === "waiting" || stage === "uploading");
  if (unsent) addEventListener("beforeunload", askBeforeLeaving);
  else removeEventListener("beforeunload", askBeforeLeaving);
  for (const listener of listeners) listener();
}

async function send({ id, file, stop: { signal } }: Import): Promise<void> {
  const update = (change: Partial<Import>) =>
    publish(imports.map((one) => (one.id === id ? { ...one, ...change } : one)));
  try {
    const onProgress = (sentBytes: number) => update({ stage: "uploading", sentBytes });
    const upload = await uploadFile(file, onProgress, signal);
    update({ stage: "reading", sentBytes: file.size });
    const report = await call(Warpline.method.importReport, { upload, fileName: file.name });
    update({ stage: "done", report });
    void reportsChanged();
  } catch (error) {
    update({ stage: "failed", error: (error as Error).message });
  }
}

export function importFiles(files: readonly File[]): void {
  for (const file of files) {
    const stop = new AbortController();
    const added: Import = { id: ++lastId, file, stage: "waiting", sentBytes: 0, stop };
    publish([...imports, added]);
    queue = queue.then(() => send(added));
  }
}

/** Also cancels it, unless the server has the whole file. */
export function dismissImport({ id, stop }: Import): void {
  stop.abort();
  publish(imports.filter((one) => one.id !== id));
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useImports(): Import[] {
  return useSyncExternalStore(subscribe, () => imports);
}
