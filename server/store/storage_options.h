#pragma once

#include <cstdint>
#include <optional>

namespace warpline::server {

// What the server takes in. Each has a flag of its name, which a refusal gives.
struct StorageLimits {
  // One file, from a user or an agent.
  uint64_t max_upload = uint64_t{16} << 30;
  // A file without its compression, and a report in memory.
  uint64_t max_unpacked = uint64_t{32} << 30;
  // All the uploads that have not been imported yet. By default, four of the largest.
  std::optional<uint64_t> max_pending;
  // Left on the disk for the catalog. By default 5% of the disk, and at most 256 MiB.
  std::optional<uint64_t> min_free;
};

// 0 sets no bound.
struct RetentionPolicy {
  bool is_set() const { return max_age_ns > 0 || max_bytes > 0; }

  int64_t max_age_ns = 0;
  // Of reports, indexes and run output together.
  uint64_t max_bytes = 0;
};

}  // namespace warpline::server
