#pragma once

#include <string>

namespace warpline::cli {

// Why a run must keep its catalog out of `home`, such as "is on a network file system". Empty if
// it need not. Nothing is created or changed.
std::string WhyHomeIsUnfit(std::string home);

}  // namespace warpline::cli
