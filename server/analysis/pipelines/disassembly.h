#pragma once

#include <string_view>

#include "warpline/v1/frames.pb.h"

namespace warpline::server {

// Of the SPIR-V that is read, and of the text.
constexpr size_t kMaxDisassemblyBytes = size_t{1} << 20;

// Sets `disassembly` and `note`. Whatever `code` holds, time and memory are bounded.
v1::ShaderText DisassembleSpirv(std::string_view code);

}  // namespace warpline::server
