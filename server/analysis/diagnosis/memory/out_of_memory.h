// An allocation that failed for good.
#pragma once

#include <span>

#include "server/analysis/diagnosis/memory/growth.h"

namespace warpline::server {

// The last that was not recovered, which is the one that a program dies of; null if there is none.
const memory::Failure* FatalFailureOf(const memory::Ledger& ledger);

// `growths` are those that came before the failure.
Suspect SuspectOfFailure(const memory::Ledger& ledger, const memory::Failure& failure,
                         std::span<const Growth> growths, const Dialect& dialect,
                         memory::Sites* sites);

}  // namespace warpline::server
