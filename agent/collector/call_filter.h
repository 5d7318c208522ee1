#pragma once

#include <string_view>

namespace warpline::collector {

// "cudaMemcpyAsync_ptsz_v7000" is the call that programs know as "cudaMemcpyAsync".
std::string_view PlainCallName(std::string_view cupti_name);

// Whether a call launches, copies, waits, allocates or loads code. The rest are mostly getters,
// which PyTorch calls a dozen times a launch. Names are matched, not ids, so that calls newer than
// the headers are covered.
bool IsCallThatMatters(std::string_view plain_name);
// Those of them that synchronise, copy, allocate or release.
bool IsCallWithBacktrace(std::string_view plain_name);

}  // namespace warpline::collector
