import { QueryCache, QueryClient } from "@tanstack/react-query";
import { hasStatus } from "./client";

export const SESSION_KEY = ["session"];

export const queryClient: QueryClient = new QueryClient({
  defaultOptions: {
    // A server on loopback is reachable while the browser believes itself offline.
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error) {
      if (hasStatus(error, 401)) void queryClient.invalidateQueries({ queryKey: SESSION_KEY });
    },
  }),
});
