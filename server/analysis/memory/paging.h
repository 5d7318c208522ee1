// Unified memory's faults and migrations, by the managed allocation that had the address then.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "server/analysis/memory/ledger.h"
#include "server/analysis/memory/sites.h"

namespace warpline::server::memory {

// A fault, or the part of a migration that lies in one allocation.
struct PageEvent {
  enum class Kind : uint8_t {
    kCpuFault,
    kGpuFault,
    // These three are the driver's own doing, on demand or ahead of it.
    kToGpu,
    kToHost,
    kBetweenGpus,
    kEviction,
    kPrefetch
  };
  bool is_fault() const { return kind == Kind::kCpuFault || kind == Kind::kGpuFault; }
  TimeWindow time() const { return {since_ns, slice->end_ns()}; }

  const Slice* slice = nullptr;
  // The slice's start; for a migration to the host, that of the CPU fault that it served.
  int64_t since_ns = 0;
  // Bytes, or faults.
  int64_t amount = 0;
  // A place in PageTraffic::owners.
  uint32_t owner = 0;
  Kind kind = Kind::kCpuFault;
  // The pages had been there before. It is never set for a prefetch, nor is the next.
  bool returns = false;
  // They have now migrated there three times or more.
  bool bounces = false;
};

struct PageOwner {
  // Null for the addresses that are in no known allocation.
  const Allocation* allocation = nullptr;
  v1::PagingFigures figures;
};

// It points into the ledger and its trace.
struct PageTraffic {
  // In order of their slices' starts.
  std::vector<PageEvent> events;
  // Those that have an event.
  std::vector<PageOwner> owners;
  v1::PagingFigures total;
};

PageTraffic FollowPages(const Ledger& ledger);

// It lists at most `limit` allocations, in a message of about `max_bytes` at most.
v1::Paging DescribePaging(const Trace& trace, const PageTraffic& traffic, Sites* sites,
                          size_t limit, size_t max_bytes);

}  // namespace warpline::server::memory
