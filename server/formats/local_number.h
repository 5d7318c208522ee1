// Numbers as a locale prints them: 1,234.5 or 1.234,5 or 1 234,5 or 1'234.5.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace warpline::server {

// Tells a file's decimal mark from its numbers, since 1,234 alone could mean two things.
class DecimalMark {
 public:
  void See(std::string_view number);

  // '.' or ','. Where no number tells, one with three digits behind its mark is taken as thousands.
  char mark() const;
  bool is_guess() const { return points_ + commas_ == 0 && unclear_mark_ != 0; }

 private:
  // How many numbers tell of each.
  uint64_t points_ = 0;
  uint64_t commas_ = 0;
  char unclear_mark_ = 0;
};

// Nothing unless all of `text` is a finite number under that decimal mark.
std::optional<double> ParseLocalNumber(std::string_view text, char decimal_mark);

}  // namespace warpline::server
