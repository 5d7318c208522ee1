#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/status.h"

namespace warpline::server {

// Counts what a catalog holds, on a connection of its own that holds up no call. It remembers what
// cannot change, so each report and each ended run is parsed once. For one thread.
class Census {
 public:
  struct Totals {
    uint64_t reports = 0;
    uint64_t report_bytes = 0;
    uint64_t lost_events = 0;
    // By v1::RunState.
    std::map<int, uint64_t> runs;
  };

  explicit Census(std::string catalog_path) : path_(std::move(catalog_path)) {}

  // Whether the catalog can be opened and read.
  Status Check() const;
  Result<Totals> Take();

 private:
  struct KnownReport {
    int64_t position;
    uint64_t bytes;
    uint64_t lost_events;
  };
  struct KnownRun {
    int64_t position;
    int state;
    bool is_final;
  };

  std::string path_;
  // In order of position, which is never used twice.
  std::vector<KnownReport> reports_;
  std::vector<KnownRun> runs_;
};

}  // namespace warpline::server
