#pragma once

#include <string>

#include "warpline/v1/diagnosis.pb.h"
#include "warpline/v1/statistics.pb.h"

namespace warpline::cli {

std::string DiagnosisAsText(const v1::Diagnosis& diagnosis, size_t width);
// Then advice on speed would only distract.
bool RanOutOfMemory(const v1::Diagnosis& diagnosis);
// The verdict and the first few findings, for the end of a summary. Empty without GPU work.
std::string TopFindingsAsText(const v1::Diagnosis& diagnosis, const std::string& report,
                              size_t width);
// A row for each finding, followed by one for each of its alternatives.
v1::Table FindingsAsTable(const v1::Diagnosis& diagnosis);

}  // namespace warpline::cli
