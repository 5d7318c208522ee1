// The findings about memory that runs out or grows. They cost no time, so no replay prices them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/analysis/memory/ledger.h"
#include "server/analysis/steady_state.h"
#include "warpline/v1/diagnosis.pb.h"

namespace warpline::server {

constexpr const char* kOutOfMemoryId = "out_of_memory";
constexpr const char* kMemoryGrowthId = "memory_growth";
// For sums over many reports.
constexpr const char* kOutOfMemoryTitle = "Memory runs out";
constexpr const char* kMemoryGrowthTitle = "Memory grows with every step";

// They cover every process and GPU. `steps` may be empty.
std::vector<v1::Finding> FindMemoryFindings(const memory::Ledger& ledger,
                                            std::span<const Step> steps);

// Puts them after the findings that `diagnosis` has, and their titles before its verdict.
void AddMemoryFindings(const memory::Ledger& ledger, std::vector<v1::Finding> findings,
                       v1::Diagnosis* diagnosis);

}  // namespace warpline::server
