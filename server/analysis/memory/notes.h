#pragma once

#include "server/analysis/memory/ledger.h"

namespace warpline::server::memory {

// Adds what `reply`, which is otherwise complete, lacks and how to get it.
void AddMemoryNotes(const Ledger& ledger, v1::Memory* reply);

}  // namespace warpline::server::memory
