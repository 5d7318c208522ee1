// The ranges and the operator around a moment of a thread.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/analysis/memory/nesting.h"

namespace warpline::server::memory {

// A thread without any ranges has those of its process's thread that opened one last, as in
// RangeSet: PyTorch runs a backward pass on a thread of its own.
class Surroundings {
 public:
  // Of an event whose call the report lacks.
  static constexpr uint32_t kUnknownThread = UINT32_MAX;
  struct When {
    Links::ThreadId thread;
    int64_t time_ns;
  };

  explicit Surroundings(const Trace& trace);

  bool has_ranges() const { return !ranges_.empty(); }
  // Equal where the ranges' names differ only in their numbers; 0 outside all.
  uint32_t PathAt(const When& when);
  // Such as "step #/forward". A number stays if it never varies.
  std::string NameOfPath(uint32_t path) const;
  // Such as "step 17/forward".
  std::string RangesAt(const When& when);
  std::string OperatorAt(const When& when);

 private:
  struct Thread {
    std::vector<const Track*> tracks;
    std::optional<Nesting> nesting;
    // By node.
    std::vector<uint32_t> paths;
  };
  using Threads = std::map<Links::ThreadId, Thread>;
  // The innermost range, as a node of a thread. The node is 0 if there is none.
  struct Open {
    const Thread* thread = nullptr;
    const Nesting* nesting = nullptr;
    uint32_t node = 0;
  };

  void FindStems();
  Nesting& NestingOf(Thread* thread, v1::SliceKind kind);
  Open RangeAt(const When& when);

  const Trace& trace_;
  Threads ranges_;
  Threads operators_;
  // By label, and what each is shown as.
  std::vector<uint32_t> stems_;
  std::vector<std::string> stem_names_;
  // Each is a shorter path and a stem.
  std::vector<std::pair<uint32_t, uint32_t>> paths_ = {{}};
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> path_ids_;
};

}  // namespace warpline::server::memory
