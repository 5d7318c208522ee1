#pragma once

#include <string_view>

#include "warpline/v1/cpu.pb.h"

namespace warpline::server {

// A long name loses its end and a long path its start, so that a frame takes under 2 KB.
v1::NamedFrame FrameForReply(v1::FrameKind kind, std::string_view name, std::string_view module,
                             std::string_view file, uint32_t line);

}  // namespace warpline::server
