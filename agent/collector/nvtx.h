#pragma once

namespace warpline::collector {

// Before a new session: the ends of the ranges that have begun so far mean nothing to it.
void ForgetNvtxRanges();

// Sends a new session what it has missed and needs: the names of threads. False if no library of
// the program has made its NVTX calls come here.
bool ResumeNvtx();

}  // namespace warpline::collector
