#include "common/units.h"

#include <array>
#include <cmath>
#include <span>

#include "common/clock.h"
#include "common/text.h"

namespace warpline {
namespace {

std::string Scaled(double value, double step, std::span<const char* const> units) {
  size_t unit = 0;
  // Compared as it will be rounded, so that 999.6 ms becomes 1.00 s.
  while (unit + 1 < units.size() && std::abs(value) >= step - 0.5) {
    value /= step;
    ++unit;
  }
  const double size = std::abs(value);
  const int decimals = unit == 0 ? 0 : int{size < 99.95} + int{size < 9.995};
  return Format("{:.{}f} {}", value, decimals, units[unit]);
}

}  // namespace

std::string FormatDuration(double ns) {
  return Scaled(ns, 1000, std::array{"ns", "µs", "ms", "s"});
}

std::string FormatBytes(uint64_t bytes) {
  return Scaled(static_cast<double>(bytes), 1024, std::array{"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string FormatCount(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

std::string FormatChange(double change) {
  return std::abs(change) < 0.05 ? "0.0" : Format("{:+.1f}", change);
}

std::string CountOf(uint64_t count, const char* one, const char* many) {
  return Format("{} {}", FormatCount(count), count == 1 ? one : many);
}

std::string FormatLocalTime(int64_t unix_ns) {
  const time_t seconds = unix_ns / kSecond;
  tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 32> text{};
  strftime(text.data(), text.size(), "%F %T", &local);
  return text.data();
}

}  // namespace warpline
