// The result of `warpline check`. Names come from a trace, so each format escapes them.
#pragma once

#include <string>

#include "warpline/v1/comparison.pb.h"

namespace warpline::cli {

// The verdict, in one line.
std::string CheckHeadline(const v1::CheckReportsResponse& result);

std::string CheckAsText(const v1::CheckReportsResponse& result, size_t width);
std::string CheckAsCsv(const v1::CheckReportsResponse& result);
std::string CheckAsMarkdown(const v1::CheckReportsResponse& result);
// A test case for each gate. One that is inconclusive counts as skipped.
std::string CheckAsJunit(const v1::CheckReportsResponse& result);

}  // namespace warpline::cli
