// Lets long work that only reads be stopped, without a status to pass up from every loop.
#pragma once

#include <cstdint>
#include <functional>

#include "common/status.h"

namespace warpline {

// Runs `work` on this thread. If it fails once `limit_ns` have passed, as it does at its next
// CheckDeadline, the result is kDeadlineExceeded.
Status WithDeadline(int64_t limit_ns, const std::function<Status()>& work);
// Runs `work` with the clock of this thread's deadline stopped.
Status WithoutDeadline(const std::function<Status()>& work);

// False outside WithDeadline.
bool DeadlineHasPassed();
// Unwinds to WithDeadline if the deadline has passed. It reads the clock, so call it once for
// thousands of events, and never from a destructor or below a C library.
void CheckDeadline();

// For a loop that numbers its events.
inline void CheckDeadlineAt(uint64_t index) {
  if (index % 16384 == 0) [[unlikely]]
    CheckDeadline();
}

}  // namespace warpline
