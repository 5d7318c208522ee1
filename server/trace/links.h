#pragma once

#include <map>
#include <span>
#include <vector>

#include "common/report/slice.h"
#include "server/trace/time_window.h"

namespace warpline::server {

struct Trace;

// A kernel, copy or memset, and the call that asked for it.
struct Launch {
  const Slice* work;
  const Slice* call;
};

// Joins GPU work to calls by link, never by time, and finds what a thread launched in a range.
class Links {
 public:
  // A process's id in the trace, and a thread's in that process.
  using ThreadId = std::pair<uint32_t, uint32_t>;

  class Thread {
   public:
    // In order of the call's start, then of the work's.
    std::span<const Launch> launches() const { return launches_; }
    // Those whose call began in `window`, which does not hold its end.
    std::span<const Launch> LaunchesIn(const TimeWindow& window) const;
    // From the first start to the last end of `part`, which is a non-empty part of launches().
    // Whole blocks are summed up ahead, so ranges that hold most of a trace stay cheap.
    TimeWindow GpuSpanOf(std::span<const Launch> part) const;

   private:
    friend class Links;
    std::vector<Launch> launches_;
    std::vector<TimeWindow> block_spans_;
  };

  Links() = default;
  explicit Links(const Trace& trace);
  // It points into one trace's slices, so a copy of that trace could not use a copy of it.
  Links(Links&&) = default;
  Links& operator=(Links&&) = default;

  // Only threads that launched something.
  const std::map<ThreadId, Thread>& threads() const { return threads_; }
  // Work whose call the report lacks, in order of start. Each `call` is null.
  std::span<const Launch> unlinked() const { return unlinked_; }
  size_t work_count() const { return work_count_; }
  // The outermost call that shares the link of `slice`; null if there is none.
  const Slice* CallOf(const Slice& slice) const;

 private:
  struct LinkedCall {
    uint64_t link;
    const Slice* call;
  };

  const Slice* CallNear(uint64_t link, size_t* hint) const;

  std::vector<LinkedCall> calls_;
  std::map<ThreadId, Thread> threads_;
  std::vector<Launch> unlinked_;
  size_t work_count_ = 0;
};

}  // namespace warpline::server
