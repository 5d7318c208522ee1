#pragma once

#include "server/analysis/diagnosis/schedule.h"

namespace warpline::server {

// Fills in what each call and each piece of work came after and awaited. Where the trace names the
// stream or event of a wait, that is used; where it does not, the wait is inferred from the times.
void FindDependencies(const Trace& trace, Schedule* schedule);

}  // namespace warpline::server
