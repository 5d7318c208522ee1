import { useEffect, useState } from "react";
import { queryClient, SESSION_KEY } from "../../api/cache";
import { callBinary, hasStatus } from "../../api/client";
import { Warpline, type Run } from "../../gen/warpline/v1/api_pb";
import { hasEnded } from "./status";
import { Transcript, type Block } from "./transcript";

// Counts and times do not end a wait, so this is also how often they are refreshed.
const WAIT_MS = 1000;
const LIVE_PAUSE_MS = 100;
const RETRY_MS = 2000;
/** A reply holds up to 1 MiB. After one of more than this, there is likely more to read at once. */
const BACKLOG_BYTES = 512n << 10n;
/** Laying out lines costs more than reading them, so a backlog is shown only this often. */
const BACKLOG_SHOWN_MS = 1000;

export interface WatchedRun {
  run?: Run;
  output: Block[];
  droppedLines: number;
  /** Why the last call failed. Unless the run is unknown, it is tried again. */
  error?: Error;
}

type Update = (change: Partial<WatchedRun>) => void;

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

async function watch(id: string, signal: AbortSignal, update: Update): Promise<void> {
  const transcript = new Transcript();
  const request = { run: id, outputOffset: 0n, waitMs: 0 };
  let shownMs = -Infinity;
  let hasUnshown = false;
  while (!signal.aborted) {
    try {
      const { run, output, outputOffset } = await callBinary(
        Warpline.method.watchRun,
        request,
        signal,
      );
      for (const { data, isStderr, host } of output) transcript.add(data, isStderr, host);
      hasUnshown ||= output.length > 0;
      const isBehind = outputOffset - request.outputOffset > BACKLOG_BYTES;
      if (!isBehind || performance.now() - shownMs > BACKLOG_SHOWN_MS) {
        if (hasUnshown) update({ output: transcript.blocks(), droppedLines: transcript.dropped });
        update({ run, error: undefined });
        hasUnshown = false;
        shownMs = performance.now();
      }
      if (run && hasEnded(run)) {
        if (output.length === 0) return;
      } else if (!isBehind) {
        await sleep(LIVE_PAUSE_MS);
      }
      Object.assign(request, { outputOffset, waitMs: isBehind ? 0 : WAIT_MS });
    } catch (error) {
      if (signal.aborted) return;
      update({ error: error as Error });
      if (hasStatus(error, 404)) return;
      if (hasStatus(error, 401)) void queryClient.invalidateQueries({ queryKey: SESSION_KEY });
      await sleep(RETRY_MS);
    }
  }
}

/** Follows a run until it has ended and all its output is here. `id` must not change. */
export function useWatchedRun(id: string): WatchedRun {
  const [watched, setWatched] = useState<WatchedRun>({ output: [], droppedLines: 0 });
  useEffect(() => {
    const stop = new AbortController();
    void watch(id, stop.signal, (change) => setWatched((before) => ({ ...before, ...change })));
    return () => stop.abort();
  }, [id]);
  return watched;
}
