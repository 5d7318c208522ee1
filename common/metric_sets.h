// Which metrics a counter run asks for. Each one can cost a replay of every kernel, so a set holds
// only what the analysis shows. It names the spellings of all GPUs; one that a GPU lacks is free.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "warpline/v1/run.pb.h"

namespace warpline {

// Empty for a name that is no set's.
std::vector<std::string> MetricsOfSet(std::string_view set);

// The set that `spec` names or implies; empty if it has only metrics of its own.
std::string SetOf(const v1::CounterSpec& spec);
// The set's and then its own, each once. The duration is always among them.
std::vector<std::string> MetricsOf(const v1::CounterSpec& spec);
bool SamplesSource(const v1::CounterSpec& spec);

}  // namespace warpline
