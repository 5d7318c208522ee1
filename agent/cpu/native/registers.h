#pragma once

#include <array>
#include <cstdint>

namespace warpline::agent {

// x86-64's, in DWARF's order.
struct Registers {
  enum Name : uint8_t {
    kRax,
    kRdx,
    kRcx,
    kRbx,
    kRsi,
    kRdi,
    kRbp,
    kSp,
    kR8,
    kR9,
    kR10,
    kR11,
    kR12,
    kR13,
    kR14,
    kR15,
    kPc,
    kCount
  };

  bool Has(uint64_t name) const { return name < kCount && ((known >> name) & 1) != 0; }
  void Set(unsigned name, uint64_t value) {
    values[name] = value;
    known |= 1U << name;
  }
  uint64_t sp() const { return values[kSp]; }
  uint64_t pc() const { return values[kPc]; }

  std::array<uint64_t, kCount> values{};
  // Bit N is set if values[N] is known.
  uint32_t known = 0;
};

}  // namespace warpline::agent
