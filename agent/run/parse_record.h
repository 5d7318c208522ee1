#pragma once

#include <cstring>
#include <string_view>

namespace warpline::agent {

// Why a record that makes no sense is counted as lost.
constexpr const char* kOverwrittenCause = "the program overwrote the collector's memory";

// Calls `use` with the record's fixed fields and its text. False if it is too short for them.
template <typename Record, typename Use>
bool Parse(std::string_view bytes, Use use) {
  if (bytes.size() < sizeof(Record)) return false;
  Record record{};
  std::memcpy(&record, bytes.data(), sizeof record);
  use(record, bytes.substr(sizeof record));
  return true;
}

}  // namespace warpline::agent
