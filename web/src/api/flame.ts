import { toJsonString } from "@bufbuild/protobuf";
import { keepPreviousData, skipToken, useQuery } from "@tanstack/react-query";
import { Warpline } from "../gen/warpline/v1/api_pb";
import { GetFlameRequestSchema, type GetFlameRequest } from "../gen/warpline/v1/flame_pb";
import { callBinary } from "./client";

/**
 * Asks nothing without a request, whose report must be an id. The last answer stays while the next
 * loads, so each comes with the request that says how to read it.
 */
export function useFlame(request: GetFlameRequest | undefined) {
  return useQuery({
    queryKey: ["flame", request && toJsonString(GetFlameRequestSchema, request)],
    queryFn: request
      ? async ({ signal }) => ({
          request,
          flame: await callBinary(Warpline.method.getFlame, request, signal),
        })
      : skipToken,
    placeholderData: keepPreviousData,
    staleTime: Infinity,
    // Comparing two replies of 50,000 nodes costs more than it saves.
    structuralSharing: false,
  });
}
