#include "tests/workloads/held_registers.h"

#include <sys/mman.h>

#include <array>
#include <cstring>

namespace {

struct alignas(64) Held {
  std::array<uint64_t, size_t{16} * 4> ymm;
  std::array<uint64_t, size_t{16} * 8> upper_zmm;
  std::array<uint64_t, 16> red_zone;
  std::array<uint64_t, 5> general;
  int64_t x87;
  uint64_t mxcsr;
  uint64_t direction_flag;
  bool operator==(const Held&) const = default;
};

}  // namespace

extern "C" void HoldRegisters(const Held* from, Held* to, int with_avx512);
asm(R"(
  .pushsection .text
  .type HoldRegisters, @function
HoldRegisters:
  .cfi_startproc
  .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
  vmovdqu \n*32(%rdi), %ymm\n
  mov 1536+\n*8(%rdi), %rax
  mov %rax, -128+\n*8(%rsp)
  .endr
  test %edx, %edx
  jz 1f
  .irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  vmovdqu64 512+(\n-16)*64(%rdi), %zmm\n
  .endr
1:
  .irp n,8,9,10,11
  mov 1664+(\n-8)*8(%rdi), %r\n
  .endr
  mov 1696(%rdi), %rax
  fildq 1704(%rdi)
  ldmxcsr 1712(%rdi)
  std
  mov $2000000, %ecx
2:
  dec %ecx
  jnz 2b
  mov %rax, 1696(%rsi)
  .irp n,8,9,10,11
  mov %r\n, 1664+(\n-8)*8(%rsi)
  .endr
  fistpq 1704(%rsi)
  stmxcsr 1712(%rsi)
  .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
  vmovdqu %ymm\n, \n*32(%rsi)
  mov -128+\n*8(%rsp), %rax
  mov %rax, 1536+\n*8(%rsi)
  .endr
  test %edx, %edx
  jz 3f
  .irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  vmovdqu64 %zmm\n, 512+(\n-16)*64(%rsi)
  .endr
3:
  pushf
  .cfi_adjust_cfa_offset 8
  pop %rax
  .cfi_adjust_cfa_offset -8
  and $0x400, %eax
  mov %rax, 1720(%rsi)
  cld
  movl $0x1f80, -8(%rsp)
  ldmxcsr -8(%rsp)
  vzeroupper
  ret
  .cfi_endproc
  .size HoldRegisters, .-HoldRegisters
  .popsection
)");

bool KeepsRegisters() {
  const bool with_avx512 = __builtin_cpu_supports("avx512f") != 0;
  // It rounds towards zero.
  Held from = {.x87 = 123456789, .mxcsr = 0x7f80, .direction_flag = 0x400};
  uint64_t pattern = 1;
  const auto fill = [&](auto& words) {
    for (uint64_t& word : words) word = pattern = pattern * 0x9e3779b97f4a7c15 + 1;
  };
  fill(from.ymm);
  fill(from.red_zone);
  fill(from.general);
  if (with_avx512) fill(from.upper_zmm);
  Held to{};
  HoldRegisters(&from, &to, with_avx512 ? 1 : 0);
  return from == to;
}

uint64_t SpinInGeneratedCode() {
  // push %rbp; push %rbp; xor %ebp,%ebp; xor %eax,%eax; 1: add %rdi,%rax; dec %rdi; jnz 1b;
  // pop %rbp; pop %rbp; ret
  static constexpr std::array<uint8_t, 17> kCode = {0x55, 0x55, 0x31, 0xed, 0x31, 0xc0,
                                                    0x48, 0x01, 0xf8, 0x48, 0xff, 0xcf,
                                                    0x75, 0xf8, 0x5d, 0x5d, 0xc3};
  static const auto kSum = [] {
    void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::memcpy(page, kCode.data(), kCode.size());
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    return reinterpret_cast<uint64_t (*)(uint64_t)>(page);
  }();
  return kSum(50'000'000);
}
