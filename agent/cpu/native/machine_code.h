// The little that unwinding reads from x86-64 instructions, to check a guess.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace warpline::agent {

constexpr size_t kLongestCallBytes = 7;

// Whether `code` may end with a call.
bool EndsWithCall(std::string_view code);
// From the end of `code` to the target, if that call names one.
std::optional<int64_t> DirectCallDistance(std::string_view code);
// What the prologue in `code` subtracts from the stack pointer after it sets the frame pointer.
uint64_t LocalsBytes(std::string_view code);

}  // namespace warpline::agent
