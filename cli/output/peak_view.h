// Peaks of memory, for `diff` and `check`.
#pragma once

#include <string>

#include "warpline/v1/comparison.pb.h"

namespace warpline::cli {

// A line for each peak.
std::string PeaksAsText(const v1::Comparison& comparison, size_t width);
// For each peak, a table of up to `rows` sites; 0 means all.
std::string PeakSitesAsText(const v1::Comparison& comparison, size_t rows, size_t width);
// The peaks, then their sites.
std::string PeaksAsCsv(const v1::Comparison& comparison);

// "+1.20 MiB"
std::string SignedBytes(int64_t bytes);
// "+5.2%", "appeared" or "vanished"
std::string GrowthWords(const v1::MemoryDifference& difference);

}  // namespace warpline::cli
