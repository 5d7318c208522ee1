import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { call } from "../../api/client";
import { Warpline } from "../../gen/warpline/v1/api_pb";
import type { RunSpec } from "../../gen/warpline/v1/run_pb";
import { sendFiles, type Attachment } from "./sending";

interface Order {
  hosts: string[];
  spec: RunSpec;
  files: Attachment[];
}

/** Sends the files and starts the run. Leaving the page while they are on their way starts none. */
export function useStartRun() {
  const [sentShare, setSentShare] = useState(0);
  const stop = useRef<AbortController>(null);
  useEffect(() => () => stop.current?.abort(), []);
  const start = useMutation({
    async mutationFn({ hosts, spec, files }: Order) {
      const { signal } = (stop.current = new AbortController());
      setSentShare(0);
      const sent = await sendFiles(files, setSentShare, signal);
      signal.throwIfAborted();
      const where = hosts.length > 1 ? { hosts } : { host: hosts[0] };
      return call(Warpline.method.startRun, { ...where, spec: { ...spec, sent } });
    },
  });
  return { start, sentShare };
}
