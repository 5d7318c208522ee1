#pragma once

#include <string>

#include "warpline/v1/diagnosis.pb.h"

namespace warpline::server {

// Where the judged GPU's time went, and what would help most. The rest of `diagnosis` is complete.
std::string VerdictOf(const v1::Diagnosis& diagnosis);

}  // namespace warpline::server
