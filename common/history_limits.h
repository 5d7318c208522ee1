// The bounds of a host's history, which the agent, the server and the CLI share.
#pragma once

#include <cstddef>

#include "common/clock.h"
#include "common/status.h"

namespace warpline {

constexpr int64_t kMaxHistoryNs = kSecond * 3600 * 24 * 90;
constexpr uint32_t kDefaultHistoryPoints = 600;
constexpr uint32_t kMaxHistoryPoints = 2000;
// Of one v1::HostHistory.
constexpr size_t kMaxHistoryBytes = size_t{2} << 20;

inline Status ValidateHistoryLength(int64_t kept_ns) {
  if (kept_ns <= kMaxHistoryNs) return {};
  return {Code::kInvalidArgument, "--gpu-history keeps at most 90d"};
}

}  // namespace warpline
