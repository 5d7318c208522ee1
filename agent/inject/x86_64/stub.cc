#include "agent/inject/x86_64/stub.h"

#include <sys/syscall.h>

#include <cstddef>

// It is data here: only the other process runs it.
asm(R"(
  .pushsection .rodata
warpline_stub_start:
  fninit
  ldmxcsr 8(%rbx)
  call *%r10
  mov %rax, (%r13)
  mov $39, %eax
  syscall
warpline_stub_ending:
  dec %r14
  js 1f
  mov 48(%rbx,%r14,8), %rdi
  mov $3, %eax
  syscall
  jmp warpline_stub_ending
1:
  mov 16(%rbx), %ecx
  mov 24(%rbx), %rax
  mov %ecx, (%rax)
  mov 32(%rbx), %rcx
  mov 40(%rbx), %rax
  mov %rcx, (%rax)
  add $8, %rsp
  lea warpline_stub_start(%rip), %rdi
  mov $4096, %esi
  jmp *(%rbx)
warpline_stub_end:
  .popsection
)");

namespace warpline::agent {

[[gnu::visibility("hidden")]] extern const char kStubStart[] asm("warpline_stub_start");
[[gnu::visibility("hidden")]] extern const char kStubEnding[] asm("warpline_stub_ending");
[[gnu::visibility("hidden")]] extern const char kStubEnd[] asm("warpline_stub_end");

static_assert(SYS_getpid == 39 && SYS_close == 3 && kStubMappingBytes == 4096);
static_assert(offsetof(StubData, munmap) == 0 && offsetof(StubData, mxcsr) == 8 &&
              offsetof(StubData, error_number) == 16 && offsetof(StubData, loader_error) == 32 &&
              offsetof(StubData, files) == 48);

std::string_view StubCode() { return {&kStubStart[0], &kStubEnd[0]}; }
uint64_t StubEndingOffset() { return &kStubEnding[0] - &kStubStart[0]; }

}  // namespace warpline::agent
