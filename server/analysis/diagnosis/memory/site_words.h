#pragma once

#include <string>

#include "server/analysis/diagnosis/rule.h"
#include "warpline/v1/memory.pb.h"

namespace warpline::server {

// " by cudaMalloc at Cache::Grow (cache.cc:41)", " by aten::mul in 'step/forward'", or less.
std::string WordsOfSite(const v1::AllocationSite& site);

// Gives the finding the site's names and stack, and ends its advice with the line or how to get it.
void BlameSite(const Trace& trace, const v1::AllocationSite& site, Suspect* found);

}  // namespace warpline::server
