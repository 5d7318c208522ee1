#pragma once

#include "server/analysis/collectives/collectives.h"

namespace warpline::server {

// Given the participants and their kernels, it aligns their clocks, joins the kernels into
// collectives and works out who waited.
void MatchCollectives(const Trace& trace, Collectives* all);

}  // namespace warpline::server
