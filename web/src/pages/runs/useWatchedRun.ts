import { useEffect, useState } from "react";
import { queryClient, SESSION_KEY } from "../../api/cache";
import { call, hasStatus } from "../../api/client";
import { Warpline, type Run } from "../../gen/warpline/v1/api_pb";
import { hasEnded } from "./status";
import { Transcript, type Block } from "./transcript";

// Counts and times do not end a wait, so this is also how often they are refreshed.
const WAIT_MS = 1000;
const LIVE_PAUSE_MS = 100;
const RETRY_MS = 2000;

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
  while (!signal.aborted) {
    try {
      const { run, output, outputOffset } = await call(Warpline.method.watchRun, request, signal);
      for (const { data, isStderr } of output) transcript.add(data, isStderr);
      if (output.length > 0)
        update({ output: transcript.blocks(), droppedLines: transcript.dropped });
      update({ run, error: undefined });
      if (!run || !hasEnded(run)) await sleep(LIVE_PAUSE_MS);
      else if (output.length === 0) return;
      Object.assign(request, { outputOffset, waitMs: WAIT_MS });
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
