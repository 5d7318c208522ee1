#include "common/range_name.h"

#include "common/text.h"

namespace warpline {

std::string StemOf(std::string_view name) {
  std::string stem;
  for (const char letter : name) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !stem.ends_with('#')) stem += is_digit ? '#' : letter;
  }
  return stem;
}

bool NamesRange(std::string_view wanted, std::string_view domain, std::string_view name) {
  const auto is_spelt = [&](std::string_view own) {
    return wanted == own || (!domain.empty() && (wanted == Format("{}:{}", domain, own) ||
                                                 wanted == Format("{}@{}", own, domain)));
  };
  return is_spelt(name) || is_spelt(StemOf(name));
}

}  // namespace warpline
