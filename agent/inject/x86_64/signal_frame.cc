#include "agent/inject/x86_64/signal_frame.h"

#include <cpuid.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <cstring>

namespace warpline::agent {
namespace {

constexpr size_t kSoftwareBytesOffset = 464;
constexpr size_t kXsaveHeaderOffset = 512;
constexpr uint32_t kXsaveHeaderEnd = 576;
constexpr uint64_t kX87AndSse = 3;
constexpr unsigned kXsaveLeaf = 0xd;
// UC_FP_XSTATE, UC_SIGCONTEXT_SS and UC_STRICT_RESTORE_SS.
constexpr uint64_t kContextFlags = 7;

// The size of an area with these components.
uint32_t XsaveBytes(uint64_t components) {
  uint32_t end = kXsaveHeaderEnd;
  for (unsigned i = 2; i < 64; ++i) {
    if ((components >> i & 1) == 0) continue;
    unsigned size = 0;
    unsigned offset = 0;
    unsigned unused = 0;
    __get_cpuid_count(kXsaveLeaf, i, &size, &offset, &unused, &unused);
    end = std::max(end, offset + size);
  }
  return end;
}

}  // namespace

// ptrace gives room for AMX to every thread, but rt_sigreturn falls back to SSE alone if a frame is
// larger than the thread's own area. So only the components in use are kept; it resets the rest.
std::string FrameVectorState(std::string state) {
  uint64_t in_use = 0;
  std::memcpy(&in_use, state.data() + kXsaveHeaderOffset, sizeof in_use);
  const uint32_t size = XsaveBytes(in_use);
  constexpr uint32_t kEndMark = FP_XSTATE_MAGIC2;
  const _fpx_sw_bytes description = {.magic1 = FP_XSTATE_MAGIC1,
                                     .extended_size = size + uint32_t{sizeof kEndMark},
                                     .xstate_bv = in_use | kX87AndSse,
                                     .xstate_size = size};
  state.resize(description.extended_size);
  std::memcpy(state.data() + kSoftwareBytesOffset, &description, sizeof description);
  std::memcpy(state.data() + size, &kEndMark, sizeof kEndMark);
  return state;
}

std::string FrameContext(const user_regs_struct& registers, uint64_t signal_mask,
                         uint64_t vector_state_address) {
  const user_regs_struct& r = registers;
  const sigcontext machine = {.r8 = r.r8,
                              .r9 = r.r9,
                              .r10 = r.r10,
                              .r11 = r.r11,
                              .r12 = r.r12,
                              .r13 = r.r13,
                              .r14 = r.r14,
                              .r15 = r.r15,
                              .rdi = r.rdi,
                              .rsi = r.rsi,
                              .rbp = r.rbp,
                              .rbx = r.rbx,
                              .rdx = r.rdx,
                              .rax = r.rax,
                              .rcx = r.rcx,
                              .rsp = r.rsp,
                              .rip = r.rip,
                              .eflags = r.eflags,
                              .cs = static_cast<uint16_t>(r.cs),
                              // The kernel calls this one ss.
                              .__pad0 = static_cast<uint16_t>(r.ss),
                              .__fpstate_word = vector_state_address};
  // ptrace cannot read the thread's alternate signal stack. rt_sigreturn leaves it as it is when
  // given flags that make no sense.
  ucontext_t context = {.uc_flags = kContextFlags,
                        .uc_stack = {.ss_flags = SS_ONSTACK | SS_DISABLE}};
  static_assert(sizeof machine == sizeof context.uc_mcontext);
  std::memcpy(&context.uc_mcontext, &machine, sizeof machine);
  std::memcpy(&context.uc_sigmask, &signal_mask, sizeof signal_mask);
  // The kernel's ends with one word of mask, and it checks that there is room for a siginfo.
  return {reinterpret_cast<const char*>(&context),
          offsetof(ucontext_t, uc_sigmask) + sizeof signal_mask + sizeof(siginfo_t)};
}

}  // namespace warpline::agent
