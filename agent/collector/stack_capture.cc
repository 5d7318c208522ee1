#include "agent/collector/stack_capture.h"

namespace warpline::collector {

void PrepareStacks() {}
bool WriteStack(ThreadState*) { return false; }

}  // namespace warpline::collector
