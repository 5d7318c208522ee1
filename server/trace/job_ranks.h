// Which ranks of its job a report holds.
#pragma once

#include <string>
#include <vector>

#include "server/trace/trace.h"

namespace warpline::server {

// Sorted and distinct.
std::vector<uint32_t> RanksOfTrace(const Trace& trace);

// "holds 1 of the job's 4 ranks, and lacks ranks 1-3". Empty if it is not known to lack any.
std::string DescribeMissingRanks(const Trace& trace);

}  // namespace warpline::server
