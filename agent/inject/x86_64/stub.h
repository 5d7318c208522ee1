// The code that a borrowed thread runs: it makes one call, and reports with a harmless system call.
// There the tracer sends it back to the start for the next. If none does, it runs on: it closes
// its files, puts back errno and dlerror's state, and unmaps itself, returning into rt_sigreturn.
//
//   r10  the function, with its arguments where the ABI has them
//   r13  where to store the result
//   r14  how many of `files` to close at the end
//   rbx  the StubData
//   rsp  one word below the address of the restorer, which lies just below the signal frame
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "agent/inject/inject.h"

namespace warpline::agent {

constexpr uint64_t kStubMappingBytes = 4096;

struct StubData {
  // A value to store at the end. Until the address is known, it is that of `result`.
  struct Saved {
    uint64_t value;
    uint64_t address;
  };

  uint64_t munmap = 0;
  // The ABI's default, as the thread may have unmasked exceptions.
  uint64_t mxcsr = 0x1f80;
  Saved error_number{};
  Saved loader_error{};
  std::array<int64_t, kMaxInjectedFiles> files = {-1, -1, -1, -1};
  uint64_t result = 0;
};

std::string_view StubCode();
// Where its report returns to, and the cleaning up starts.
uint64_t StubEndingOffset();

}  // namespace warpline::agent
