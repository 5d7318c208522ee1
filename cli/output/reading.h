#pragma once

#include <algorithm>
#include <string>

#include "cli/output/terminal.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::cli {

// A reading of a GPU's metric, in the unit that its gauge names.
inline std::string ReadingAsText(double value, const std::string& unit) {
  if (unit == "B" || unit == "B/s") {
    return FormatBytes(static_cast<uint64_t>(std::clamp(value, 0.0, 1e19))) + unit.substr(1);
  }
  if (unit == "Hz") return Format("{:.0f} MHz", value / 1e6);
  return unit == "%" ? Format("{:.1f}%", value) : Format("{:.0f} {}", value, Printable(unit));
}

}  // namespace warpline::cli
