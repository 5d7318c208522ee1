#pragma once

namespace warpline {

constexpr const char* kLackingCounters = "The GPU metrics lack SM, tensor, DRAM and link activity";
// Follows that. A merge drops the note if it has the other agent's rows.
constexpr const char* kSampledByAnother =
    "while another Warpline agent on this host samples the GPU's counters";

}  // namespace warpline
