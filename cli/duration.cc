#include "cli/duration.h"

#include <ctime>

#include "common/clock.h"
#include "common/text.h"

namespace warpline::cli {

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
