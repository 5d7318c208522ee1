#include "agent/cpu/native/machine_code.h"

#include <cstring>

namespace warpline::agent {
namespace {

// Of opcode FF with this operand, which `sib` follows if `modrm` asks for it.
size_t IndirectCallBytes(uint8_t modrm, uint8_t sib) {
  const unsigned mode = modrm >> 6;
  if (mode == 3) return 2;
  const bool has_sib = (modrm & 7) == 4;
  const size_t bytes = has_sib ? 3 : 2;
  if (mode == 1) return bytes + 1;
  const bool no_base = ((has_sib ? sib : modrm) & 7) == 5;
  return mode == 2 || no_base ? bytes + 4 : bytes;
}

int32_t Immediate32(std::string_view code) {
  int32_t value = 0;
  std::memcpy(&value, code.data(), sizeof value);
  return value;
}

}  // namespace

bool EndsWithCall(std::string_view code) {
  for (size_t size = 2; size <= kLongestCallBytes && size <= code.size(); ++size) {
    const std::string_view call = code.substr(code.size() - size);
    const auto modrm = static_cast<uint8_t>(call[1]);
    if (call[0] == '\xff' && ((modrm >> 3) & 7) == 2 &&
        IndirectCallBytes(modrm, size > 2 ? call[2] : 0) == size) {
      return true;
    }
  }
  return DirectCallDistance(code).has_value();
}

std::optional<int64_t> DirectCallDistance(std::string_view code) {
  if (code.size() < 5 || code[code.size() - 5] != '\xe8') return std::nullopt;
  return Immediate32(code.substr(code.size() - 4));
}

uint64_t LocalsBytes(std::string_view code) {
  constexpr std::string_view kSetFramePointer = "\x48\x89\xe5";
  constexpr std::string_view kSubtract8 = "\x48\x83\xec";
  constexpr std::string_view kSubtract32 = "\x48\x81\xec";
  constexpr size_t kPrologueBytes = 96;
  constexpr int32_t kProbedBytes = 4096;
  const size_t start = code.find(kSetFramePointer);
  if (start == std::string_view::npos) return 0;
  uint64_t total = 0;
  for (code = code.substr(start, kPrologueBytes); code.size() > 3; code.remove_prefix(1)) {
    if (code.starts_with(kSubtract8)) return total + static_cast<uint8_t>(code[3]);
    if (!code.starts_with(kSubtract32) || code.size() < 7) continue;
    const int32_t bytes = Immediate32(code.substr(3));
    total += bytes;
    // Stack clash protection takes a large frame a page at a time.
    if (bytes != kProbedBytes) break;
  }
  return total;
}

}  // namespace warpline::agent
