// How full a GPU was at one time, over the ledger's spaces.
#pragma once

#include <cstdint>

#include "server/analysis/memory/ledger.h"

namespace warpline::server {

struct Fullness {
  // 0 if the report does not say.
  int64_t capacity_bytes = 0;
  // By the recorded processes, with what they keep in reserve.
  int64_t held_bytes = 0;
  // Reserved and unused.
  int64_t spare_pool_bytes = 0;
  int64_t spare_framework_bytes = 0;
};

// Of the GPU of `space` at `moment`, which is one of its own.
Fullness FullnessAt(const memory::Ledger& ledger, const memory::Space& space,
                    memory::Moment moment);

}  // namespace warpline::server
