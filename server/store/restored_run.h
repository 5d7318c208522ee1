#pragma once

#include "warpline/v1/api.pb.h"

namespace warpline::server {

constexpr const char* kClosedByRestore =
    "the server was restored from a backup made before this run ended";

// Such a run has failed only until its agent says that it still has it.
inline bool WasClosedByRestore(const v1::Run& run) {
  return run.state() == v1::RUN_STATE_FAILED && run.outcome().error() == kClosedByRestore;
}

}  // namespace warpline::server
