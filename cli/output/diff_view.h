#pragma once

#include <string>

#include "cli/output/table.h"

namespace warpline::cli {

// The step's change, then up to `rows` differences of each kind; 0 means all.
std::string DiffAsText(const v1::Comparison& comparison, size_t rows, size_t width);
// The same for memory alone.
std::string MemoryDiffAsText(const v1::Comparison& comparison, size_t rows, size_t width);
// The totals, then the differences.
std::string DiffAsCsv(const v1::Comparison& comparison);
// 0 keeps all.
void KeepFirstOfEachKind(size_t rows, v1::Comparison* comparison);

// ---- What `check` shares

using ComparedRuns = google::protobuf::RepeatedPtrField<v1::ComparedRun>;

// "train, 3 runs of 50 steps ('step') on NVIDIA H100"
std::string DescribeSide(const ComparedRuns& runs);
// "fast step", "kernel". For a run without steps, the mean step is the "whole run".
std::string SubjectWords(v1::Subject subject, const ComparedRuns& runs);
// "+1.20 ms"
std::string SignedDuration(int64_t ns);
// "+5.2%", "appeared" or "vanished"
std::string ChangeWords(const v1::Difference& difference);

}  // namespace warpline::cli
