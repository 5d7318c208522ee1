#pragma once

#include <map>
#include <vector>

#include "server/analysis/ranges.h"

namespace warpline::server {

// Times a range to the end of the GPU work that it launched, without the wait for earlier work.
//
// That wait is as long as the host is ahead of the GPU, so counting it would make a range look
// slower whenever the code before it got faster.
class RangeClock {
 public:
  struct Reading {
    int64_t time_ns = 0;
    // The part of it that no GPU work accounts for.
    int64_t host_ns = 0;
  };

  explicit RangeClock(const Trace& trace);
  Reading Read(const RangeSet& set, const Slice& range) const;

 private:
  // A process's launches up to and including one.
  struct SoFar {
    int64_t call_ns;
    int64_t last_end_ns;
    double work_ns;
  };

  SoFar Before(uint32_t process, int64_t time_ns) const;

  const Trace* trace_;
  std::map<uint32_t, std::vector<SoFar>> by_process_;
};

}  // namespace warpline::server
