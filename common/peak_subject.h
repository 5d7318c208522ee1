// The subjects of a comparison that are bytes, not times.
#pragma once

#include <array>

#include "warpline/v1/comparison.pb.h"

namespace warpline {

inline constexpr std::array kPeakSubjects = {v1::SUBJECT_PEAK_MEMORY, v1::SUBJECT_PEAK_TENSORS,
                                             v1::SUBJECT_PEAK_MANAGED, v1::SUBJECT_PEAK_PINNED};

inline bool IsPeak(v1::Subject subject) {
  return subject >= v1::SUBJECT_PEAK_MEMORY && subject <= v1::SUBJECT_PEAK_PINNED;
}

inline const char* PeakWords(v1::Subject subject) {
  if (subject == v1::SUBJECT_PEAK_TENSORS) return "peak tensor memory";
  if (subject == v1::SUBJECT_PEAK_MANAGED) return "peak managed memory";
  return subject == v1::SUBJECT_PEAK_PINNED ? "peak pinned memory" : "peak memory";
}

}  // namespace warpline
