#pragma once

#include <string>

#include "warpline/v1/diagnosis.pb.h"

namespace warpline::server {

// Where the time of `main_gpu` went, and what would help most. The rest of `diagnosis` is complete.
std::string VerdictOf(const v1::Diagnosis& diagnosis, const v1::GpuTime& main_gpu);

}  // namespace warpline::server
