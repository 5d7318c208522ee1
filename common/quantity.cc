#include "common/quantity.h"

#include <array>
#include <cmath>
#include <span>

#include "common/clock.h"
#include "common/text.h"

namespace warpline {
namespace {

using Unit = std::pair<std::string_view, int64_t>;

std::optional<int64_t> ParseWithUnit(std::string_view text, std::span<const Unit> units) {
  constexpr double kLargest = 1e18;
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  for (const auto& [suffix, unit] : units) {
    const double value = number * static_cast<double>(unit);
    if (error == std::errc() && std::string_view(rest, end) == suffix && value >= 0 &&
        value < kLargest) {
      return std::llround(value);
    }
  }
  return std::nullopt;
}

}  // namespace

Result<int64_t> ParseDuration(std::string_view text) {
  constexpr auto kUnits = std::to_array<Unit>({
      {"", kSecond},
      {"ns", 1},
      {"us", kMicrosecond},
      {"ms", kMillisecond},
      {"s", kSecond},
      {"m", 60 * kSecond},
      {"min", 60 * kSecond},
      {"h", 3600 * kSecond},
      {"d", 86400 * kSecond},
  });
  if (const std::optional<int64_t> ns = ParseWithUnit(text, kUnits)) return *ns;
  return Error(Code::kInvalidArgument, "'{}' is not a time like 500ms, 10s or 2m", text);
}

Result<uint64_t> ParseSize(std::string_view text) {
  constexpr auto kUnits = std::to_array<Unit>({
      {"", 1},
      {"k", 1000},
      {"K", 1000},
      {"M", 1'000'000},
      {"G", 1'000'000'000},
      {"T", 1'000'000'000'000},
      {"Ki", int64_t{1} << 10},
      {"Mi", int64_t{1} << 20},
      {"Gi", int64_t{1} << 30},
      {"Ti", int64_t{1} << 40},
  });
  const std::optional<int64_t> bytes =
      ParseWithUnit(text.substr(0, text.size() - (text.ends_with('B') ? 1 : 0)), kUnits);
  if (bytes) return static_cast<uint64_t>(*bytes);
  return Error(Code::kInvalidArgument, "'{}' is not a size like 64MiB or 500GiB", text);
}

}  // namespace warpline
