#include "cli/duration.h"

#include <array>
#include <cmath>
#include <ctime>

#include "common/clock.h"
#include "common/text.h"

namespace warpline::cli {

Result<int64_t> ParseDuration(std::string_view text) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, int64_t>>({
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
  constexpr double kLongestNs = 1e18;
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  for (const auto& [suffix, unit_ns] : kUnits) {
    const double ns = number * static_cast<double>(unit_ns);
    if (error == std::errc() && std::string_view(rest, end) == suffix && ns >= 0 &&
        ns < kLongestNs) {
      return std::llround(ns);
    }
  }
  return Error(Code::kInvalidArgument, "'{}' is not a time like 500ms, 10s or 2m", text);
}

Result<int64_t> MidnightUnixNs(const std::string& day, int days_later) {
  if (day.empty()) return int64_t{0};
  std::tm asked{};
  const char* end = strptime(day.c_str(), "%Y-%m-%d", &asked);
  // mktime turns 30 February into a day in March.
  std::tm real = asked;
  // Nanoseconds since 1970 overflow in 2262.
  if (end == nullptr || *end != '\0' || asked.tm_year < 71 || asked.tm_year > 360 ||
      mktime(&real) < 0 || real.tm_mday != asked.tm_mday) {
    return Error(Code::kInvalidArgument, "'{}' is not a day such as 2025-03-31", day);
  }
  asked.tm_mday += days_later;
  asked.tm_isdst = -1;
  return int64_t{mktime(&asked)} * kSecond;
}

}  // namespace warpline::cli
