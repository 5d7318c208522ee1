#pragma once

#include <functional>

#include "server/analysis/kernels/rule.h"

namespace warpline::server::kernels {

// Gives a finding the line with the most samples of those stall reasons, if there is one.
using Locate = std::function<void(const std::vector<std::string_view>& stalls, v1::KernelFinding*)>;

// Sets the bound, `near_limit`, `checked`, the verdict and the findings of a row that has its name
// and launch.
void Judge(const Figures& figures, const v1::Gpu& gpu, const Locate& locate, v1::KernelRow* row);

}  // namespace warpline::server::kernels
