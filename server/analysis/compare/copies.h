// What a comparison makes of a copy or a memset.
#pragma once

#include <string>

#include "warpline/v1/report.pb.h"

namespace warpline::server {

// Tools name copies differently, and one that became pinned is still the same copy.
std::string ComparedCopyName(const v1::Label& label, const std::string& name);

bool IsStagedByHost(const v1::Label& label);

}  // namespace warpline::server
