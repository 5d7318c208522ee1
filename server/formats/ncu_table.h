// The layout of Nsight Compute's CSV. The details page has a row for each metric of a launch. The
// raw page has a row for each launch, under a row of units.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "server/formats/input.h"

namespace warpline::server {

// Whether the input has a page's header or Nsight Compute's own messages near its start.
bool BeginsAsNcuOutput(const Input& input);

// As the file has it. A column that the file lacks is empty.
struct NcuRow {
  struct Metric {
    std::string_view name;
    std::string_view unit;
    std::string_view value;
  };

  uint64_t id = 0;
  std::string_view pid;
  std::string_view process;
  std::string_view kernel;
  std::string_view grid;
  std::string_view block;
  std::string_view device;
  std::string_view capability;
  std::string_view section;
  std::vector<Metric> metrics;
  // Which of the file's tables it is in. The ids of each start again.
  uint64_t table = 0;
};

// What was passed over.
struct NcuRemainder {
  uint64_t rules = 0;
  uint64_t malformed_rows = 0;
  // Below a header, and neither empty nor Nsight Compute's messages.
  uint64_t other_lines = 0;
  std::string first_error;
};

// The row lasts until `visit` returns.
Result<NcuRemainder> ForEachNcuRow(Input* input, const std::function<Status(const NcuRow&)>& visit);

}  // namespace warpline::server
