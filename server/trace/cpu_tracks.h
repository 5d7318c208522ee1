#pragma once

#include "warpline/v1/report.pb.h"

namespace warpline::server {

// It tells how a thread spent its time, beside the calls and ranges that the program made.
inline bool IsCpuTrack(v1::TrackKind kind) {
  return kind == v1::TRACK_KIND_SAMPLES || kind == v1::TRACK_KIND_THREAD_STATE ||
         kind == v1::TRACK_KIND_OS_CALL;
}

}  // namespace warpline::server
