#include "server/formats/local_number.h"

#include <array>
#include <charconv>
#include <cmath>
#include <string>

namespace warpline::server {
namespace {

// Of the mark between groups of digits that `text` starts with; 0 if there is none.
size_t GroupMarkSize(std::string_view text, char decimal_mark) {
  constexpr auto kMarks =
      std::to_array<std::string_view>({",", ".", " ", "'", "\u00A0", "\u202F", "\u2019", "\xA0"});
  for (const std::string_view mark : kMarks) {
    if (mark.front() != decimal_mark && text.starts_with(mark)) return mark.size();
  }
  return 0;
}

}  // namespace

std::optional<double> ParseLocalNumber(std::string_view text, char decimal_mark) {
  std::string plain;
  if (text.starts_with('-')) plain += '-';
  text.remove_prefix(plain.size());
  for (bool first = true;; first = false) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    plain += digits;
    text.remove_prefix(digits.size());
    const size_t mark = GroupMarkSize(text, decimal_mark);
    if (mark == 0) {
      if (!first && digits.size() != 3) return std::nullopt;
      break;
    }
    // India's groups have two digits, but for the last.
    if (digits.size() > 3 || digits.size() < (first ? 1 : 2) || (first && digits[0] == '0')) {
      return std::nullopt;
    }
    text.remove_prefix(mark);
  }
  if (text.starts_with(decimal_mark)) {
    plain += '.';
    text.remove_prefix(1);
  } else if (text.starts_with('.')) {
    return std::nullopt;
  }
  plain += text;
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error != std::errc() || end != plain.data() + plain.size() || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value;
}

void DecimalMark::See(std::string_view number) {
  const size_t mark = number.find_first_of(".,");
  if (mark == std::string_view::npos) return;
  const bool fits_point = ParseLocalNumber(number, '.').has_value();
  const bool fits_comma = ParseLocalNumber(number, ',').has_value();
  if (fits_point && fits_comma) {
    unclear_mark_ = number[mark];
  } else if (fits_point || fits_comma) {
    ++(fits_point ? points_ : commas_);
  }
}

char DecimalMark::mark() const {
  if (is_guess()) return unclear_mark_ == '.' ? ',' : '.';
  return commas_ > points_ ? ',' : '.';
}

}  // namespace warpline::server
