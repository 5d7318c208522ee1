import type { MessageInitShape } from "@bufbuild/protobuf";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { Warpline } from "../gen/warpline/v1/api_pb";
import type { RunSpecSchema } from "../gen/warpline/v1/run_pb";
import { call } from "./client";

const REFRESH_MS = 5000;

export function useProcesses(host: string, enabled: boolean) {
  return useQuery({
    queryKey: ["processes", host],
    queryFn: ({ signal }) => call(Warpline.method.listProcesses, { host }, signal),
    refetchInterval: REFRESH_MS,
    enabled,
  });
}

/** Starts an attached run and goes to its page, which goes on to the report. */
export function useAttach(host: string) {
  const [, navigate] = useLocation();
  return useMutation({
    mutationFn: (spec: MessageInitShape<typeof RunSpecSchema>) =>
      call(Warpline.method.startRun, { host, spec }),
    onSuccess: (run) => navigate(`/runs/${run.id}?then=report`),
  });
}
