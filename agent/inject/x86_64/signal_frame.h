// What rt_sigreturn reads from a stack to put a whole thread back.
#pragma once

#include <sys/user.h>

#include <cstdint>
#include <string>

namespace warpline::agent {

// The XSAVE area from ptrace, as a frame holds it. It goes at a multiple of 64.
std::string FrameVectorState(std::string state);

// The stack pointer must be at this when the call is made.
std::string FrameContext(const user_regs_struct& registers, uint64_t signal_mask,
                         uint64_t vector_state_address);

}  // namespace warpline::agent
