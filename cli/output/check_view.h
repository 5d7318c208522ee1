// The result of `warpline check`. Names come from a trace, so each format escapes them.
#pragma once

#include <string>

#include "warpline/v1/comparison.pb.h"

namespace warpline::cli {

bool HasPeakGate(const v1::CheckReportsResponse& result);

// The verdict, in one line.
std::string CheckHeadline(const v1::CheckReportsResponse& result);

std::string CheckAsText(const v1::CheckReportsResponse& result, size_t width);
// Columns of bytes follow the others if a peak is gated.
std::string CheckAsCsv(const v1::CheckReportsResponse& result);
std::string CheckAsMarkdown(const v1::CheckReportsResponse& result);
// A test case for each gate. One that is inconclusive counts as skipped.
std::string CheckAsJunit(const v1::CheckReportsResponse& result);

}  // namespace warpline::cli
