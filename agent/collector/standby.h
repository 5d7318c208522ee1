// The sleeping collector: one thread that waits for an agent (attach_protocol.h).
#pragma once

namespace warpline::collector {

// Whether the program was started with wire::kStandbyVariable.
bool IsOnStandby();

// Does nothing unless it was. Once in a process, and once more in a forked child.
void StartStandby();

}  // namespace warpline::collector
