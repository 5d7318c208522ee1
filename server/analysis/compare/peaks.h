// What a comparison keeps of a run's memory.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "server/trace/trace.h"
#include "warpline/v1/comparison.pb.h"

namespace warpline::server {

// From the most telling to the least.
enum class SiteMatch { kFunction, kRange, kSize };

// What held memory at a peak, by names that outlast an edit to the program.
struct PeakSites {
  struct Site {
    int64_t bytes = 0;
    // Of a function, where its lines are known.
    std::map<uint32_t, int64_t> bytes_by_line;
  };
  std::map<std::string, Site> by_name;
  // Only the largest allocations are counted, so any site may have held this much more.
  int64_t dropped_bytes = 0;
};

// Of the fullest space of one class.
struct RunPeak {
  int64_t bytes = 0;
  // How many have such a space.
  size_t gpus = 0;
  // Such as "failed to allocate 2 GiB". Empty if the program got all that it asked for in the end.
  std::string failure;
  // The most that it would have held if such an allocation had succeeded.
  int64_t wanted_bytes = 0;
  // The bytes are right, but a higher peak may have come before the recording.
  bool began_late = false;
  bool has_virtual = false;
  // Those that the run's allocations allow.
  std::map<SiteMatch, PeakSites> sites;
};

struct RunMemory {
  // Why `peaks` lacks the subject; it completes "TITLE ...".
  std::string WhyNoPeak(v1::Subject subject) const;
  // That of the first peak which has one.
  std::string Failure() const;

  // With `--trace memory`.
  bool traced = false;
  // The driver had allocated an unknown amount by the time that the recording began.
  bool began_late = false;
  // Those that may have been allocations or releases.
  uint64_t lost_events = 0;
  // Only what is known. A peak of 0 means that the program was seen to allocate none.
  std::map<v1::Subject, RunPeak> peaks;
};

RunMemory MeasureMemory(const Trace& trace);

}  // namespace warpline::server
