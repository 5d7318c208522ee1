// What the views of events are made of. Each calls its table `e`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/formats/sqlite/schema.h"

namespace warpline::server::sqlite {

using Fields = std::vector<Field>;

// An expression over the columns of the event's label, which it may call `l`.
std::string FromLabel(std::string_view expression);
Field FromTrack(const char* name, const char* description);
// `kind` is an expression that gives an id in ENUM_CUDA_MEM_KIND.
Field MemoryField(const char* name, const char* description, std::string_view kind);
// What every view of events begins with. `name` describes the column of that name.
Fields Timed(const char* name, const Fields& more, const char* start = "e.start",
             const char* end = "e.end");
Fields OfThread(const Fields& more);

}  // namespace warpline::server::sqlite
