// A space's allocations that are alive, grouped by site.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "server/analysis/memory/ledger.h"
#include "server/analysis/memory/sites.h"

namespace warpline::server::memory {

// It remembers each allocation's group, so keep one to ask about several moments.
class Holdings {
 public:
  // How much of a list is wanted. The rest is added up.
  struct Room {
    size_t groups = 20;
    // Of the message.
    size_t bytes = size_t{512} << 10;
    // Groups of one name get a caller, or their exact size, after it. That depends on which are
    // listed, so it is for people and not for matching.
    bool tells_apart = false;
  };

  // `space` is one of the ledger's. MEMORY_GROUPING_UNSPECIFIED takes the best that it allows.
  Holdings(const Ledger& ledger, const Space& space, Sites* sites,
           v1::MemoryGrouping grouping = v1::MEMORY_GROUPING_UNSPECIFIED);
  ~Holdings();

  v1::MemoryGrouping grouping() const { return grouping_; }
  // The times of these three count from the program's start.
  v1::LiveMemory At(Moment moment, const Room& room);
  v1::LiveMemory NeverFreed(const Room& room);
  // `failure` is of this space. `bytes` bounds the message about what was alive.
  v1::FailedAllocation Describe(const Failure& failure, size_t bytes = size_t{128} << 10);

 private:
  class Groups;

  const Ledger& ledger_;
  const Space& space_;
  Sites& sites_;
  v1::MemoryGrouping grouping_;
  std::unique_ptr<Groups> groups_;
};

}  // namespace warpline::server::memory
