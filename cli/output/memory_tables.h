// A v1::Memory as exact tables. CSV has all their columns, and the text picks some.
#pragma once

#include <string_view>

#include "warpline/v1/api.pb.h"

namespace warpline::cli {

// `section` is one of MemoryParts::kSections. In "alive" and "never_freed", the groups' rows are
// followed by those of the bytes that no listed group has, so that the first column adds up.
v1::Table MemoryTable(const v1::Memory& memory, std::string_view section);

// An empty one if the reply has no such place.
const v1::MemorySpace& MemorySpaceAt(const v1::Memory& memory, uint32_t place);

}  // namespace warpline::cli
