#pragma once

#include "agent/cpu/frame.h"

namespace warpline::agent {

// Puts one frame, [Warpline], in the place of the work of the library that `--trace osrt` preloads
// and of all that it calls. A wrapper stays, with the call that it passes on.
void FoldOwnFrames(CallStack* stack);

}  // namespace warpline::agent
