#include "tests/agent/cpu/stack_subjects.h"

#include <alloca.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace warpline::subjects {
namespace {

// After a call, it keeps that from becoming a jump. `N` keeps equal functions from being merged.
template <int N = 0>
[[gnu::always_inline]] inline void Keep(const void* data = nullptr) {
  asm volatile("" : : "r"(data), "r"(N) : "memory");
}

[[gnu::noinline]] void RunAction(const Action* action) {
  (*action)();
  Keep();
}

}  // namespace

[[gnu::noinline]] void Capture(Snapshot* into, size_t limit) {
  using agent::Registers;
  pthread_attr_t attributes;
  void* base = nullptr;
  size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &base, &size);
  pthread_attr_destroy(&attributes);
  into->registers = {};
#ifdef __x86_64__
  asm volatile(
      "mov %%rbx, 24(%0); mov %%rbp, 48(%0); mov %%rsp, 56(%0); mov %%r12, 96(%0);"
      "mov %%r13, 104(%0); mov %%r14, 112(%0); mov %%r15, 120(%0);"
      "lea 0(%%rip), %%rax; mov %%rax, 128(%0)"
      :
      : "D"(into->registers.values.data())
      : "rax", "memory");
#endif
  for (const Registers::Name name :
       {Registers::kRbx, Registers::kRbp, Registers::kSp, Registers::kR12, Registers::kR13,
        Registers::kR14, Registers::kR15, Registers::kPc}) {
    into->registers.known |= 1U << name;
  }
  const size_t below = into->registers.sp() - reinterpret_cast<uintptr_t>(base);
  into->bytes.resize(below < size ? std::min(limit, size - below) : 0);
  const volatile char* from = static_cast<const char*>(base) + below;
  for (char& byte : into->bytes) byte = *from++;
}

[[gnu::noinline]] int Inner(const Action& action) {
  RunAction(&action);
  return __LINE__ - 1;
}

[[gnu::always_inline]] inline int Inlined(const Action& action) {
  const int line = Inner(action);
  Keep();
  return line;
}

[[gnu::noinline]] int Outer(const Action& action) { return Inlined(action); }

// NOLINTNEXTLINE(misc-no-recursion): a deep stack is the point.
[[gnu::noinline]] void Descend(int depth, const Action& action) {
  std::array<char, 200> locals{};
  if (depth > 1) {
    Descend(depth - 1, action);
  } else {
    RunAction(&action);
  }
  Keep(locals.data());
}

[[gnu::noinline]] void Left(int depth, const Action& action) {
  Descend(depth, action);
  Keep<1>();
}

[[gnu::noinline]] void Right(int depth, const Action& action) {
  Descend(depth, action);
  Keep<2>();
}

[[gnu::noinline]] void Allocate(size_t bytes, const Action& action) {
  Keep(alloca(bytes));
  RunAction(&action);
  Keep();
}

[[gnu::noinline]] void WithAlloca(size_t bytes, const Action& action) {
  Allocate(bytes, action);
  Keep();
}

[[gnu::noinline]] void ThroughGeneratedCode(const Action& action) {
  // push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret
  constexpr std::string_view kCode = "\x55\x48\x89\xe5\xff\xd6\x5d\xc3";
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(page, kCode.data(), kCode.size());
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  reinterpret_cast<void (*)(const Action*, decltype(&RunAction))>(page)(&action, RunAction);
  munmap(page, 4096);
}

}  // namespace warpline::subjects
