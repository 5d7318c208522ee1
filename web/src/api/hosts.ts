import { useMutation, useQuery } from "@tanstack/react-query";
import { Warpline, type Host } from "../gen/warpline/v1/api_pb";
import { queryClient } from "./cache";
import { call } from "./client";

const HOSTS_KEY = ["hosts"];
const REFRESH_MS = 5000;

async function listHosts(signal: AbortSignal): Promise<Host[]> {
  const hosts: Host[] = [];
  let token = "";
  do {
    const page = await call(Warpline.method.listHosts, { page: { size: 1000, token } }, signal);
    hosts.push(...page.hosts);
    token = page.nextPage;
  } while (token);
  const unjoined = (host: Host) => Number(host.lastSeenUnixNs === 0n);
  return hosts.sort(
    (a, b) =>
      unjoined(a) - unjoined(b) || a.name.localeCompare(b.name, undefined, { numeric: true }),
  );
}

/** Every host, by name, but last if it has never joined. */
export function useHosts() {
  return useQuery({
    queryKey: HOSTS_KEY,
    queryFn: ({ signal }) => listHosts(signal),
    refetchInterval: REFRESH_MS,
  });
}

export function useCheckHost(host: string) {
  return useMutation({
    mutationFn: () => call(Warpline.method.checkHost, { host }),
    onSettled: () => queryClient.invalidateQueries({ queryKey: HOSTS_KEY }),
  });
}
