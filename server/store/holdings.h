#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warpline::server {

// Every report and run of the catalog at one moment, each oldest first.
struct Holdings {
  struct Report {
    std::string id;
    int64_t created_unix_ns = 0;
    bool pinned = false;
  };
  // A run whose report is stored shares that report's id and fate, and is not listed.
  struct Run {
    std::string id;
    bool ended = false;
    int64_t ended_unix_ns = 0;
  };

  std::vector<Report> reports;
  std::vector<Run> runs;
};

}  // namespace warpline::server
