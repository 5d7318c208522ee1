// When the processes that share a space were there.
#pragma once

#include <optional>
#include <vector>

#include "server/trace/trace.h"

namespace warpline::server::memory {

struct Stay {
  // Absent if it is taken to have been there from the start, or to the end.
  std::optional<int64_t> arrival_ns;
  std::optional<int64_t> exit_ns;
  bool exit_is_guessed = false;
};

// Where a report does not record exits, a process is taken to exit a second after its last sign of
// life, or sooner if a successor gives its first.
class Stays {
 public:
  // The recording ends at `end_ns`.
  Stays(const Trace& trace, int64_t end_ns);

  // One for each of `processes`, whose space had its last event at `last_ns`.
  std::vector<Stay> Of(const std::vector<uint32_t>& processes, int64_t last_ns);

 private:
  bool IsExitKnown(uint32_t process) const;
  std::optional<int64_t> RecordedExit(uint32_t process, int64_t last_ns) const;

  const Trace& trace_;
  int64_t end_ns_;
  // By process: the last mark of its exit, or null, and the time of its last event of memory.
  std::vector<const Slice*> marks_;
  std::vector<int64_t> last_events_ns_;
  // By process: from its first sign of life to its last. Empty until it is needed.
  std::vector<TimeWindow> signs_;
};

}  // namespace warpline::server::memory
