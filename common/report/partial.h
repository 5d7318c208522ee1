#pragma once

#include "warpline/v1/report.pb.h"

namespace warpline {

// Whether a merged report is marked as truncated for want of whole hosts or files, while the parts
// that it has are complete.
inline bool LacksOnlyWholeParts(const v1::Origin& origin) {
  bool lacks = false;
  for (const v1::Part& part : origin.parts()) {
    if (part.failure().empty()) continue;
    if (part.alignment() != v1::ALIGNMENT_UNSPECIFIED) return false;
    lacks |= !part.host().empty() || !part.source().empty();
  }
  return lacks;
}

}  // namespace warpline
