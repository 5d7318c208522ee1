import type { MessageInitShape } from "@bufbuild/protobuf";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { Warpline, type StartRunRequestSchema } from "../gen/warpline/v1/api_pb";
import type { AttachTarget } from "../gen/warpline/v1/run_pb";
import { call } from "./client";

const REFRESH_MS = 5000;

/** An empty `host` means all. */
export function useProcesses(host: string, enabled: boolean, target?: AttachTarget) {
  return useQuery({
    queryKey: ["processes", host, target],
    queryFn: ({ signal }) => call(Warpline.method.listProcesses, { host, target }, signal),
    refetchInterval: REFRESH_MS,
    enabled,
  });
}

/** Starts an attached run and goes to its page, which goes on to the report. */
export function useAttach() {
  const [, navigate] = useLocation();
  return useMutation({
    mutationFn: (request: MessageInitShape<typeof StartRunRequestSchema>) =>
      call(Warpline.method.startRun, request),
    onSuccess: (run) => navigate(`/runs/${run.id}?then=report`),
  });
}
