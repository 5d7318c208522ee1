// Walks SPIR-V that may be malformed. The numbers are those of its specification.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace warpline::spirv {

constexpr size_t kWordBytes = 4;

enum Opcode : uint32_t {
  kOpSource = 3,
  kOpName = 5,
  kOpString = 7,
  kOpEntryPoint = 15,
  kOpExecutionMode = 16,
  kOpTypeVoid = 19,
  kOpTypeBool = 20,
  kOpTypeInt = 21,
  kOpTypeFloat = 22,
  kOpTypeVector = 23,
  kOpTypeMatrix = 24,
  kOpTypeArray = 28,
  kOpTypeRuntimeArray = 29,
  kOpTypePointer = 32,
  kOpConstantTrue = 41,
  kOpConstant = 43,
  kOpConstantComposite = 44,
  kOpSpecConstantTrue = 48,
  kOpSpecConstantFalse = 49,
  kOpSpecConstant = 50,
  kOpSpecConstantComposite = 51,
  kOpFunction = 54,
  kOpDecorate = 71,
  kOpExecutionModeId = 331,
};

constexpr uint32_t kDecorationSpecId = 1;
constexpr uint32_t kDecorationBuiltIn = 11;

struct Instruction {
  uint32_t opcode() const { return Word(0) & 0xFFFF; }
  // 0 past its end.
  uint32_t Word(size_t index) const {
    uint32_t word = 0;
    if (index < bytes.size() / kWordBytes) {
      std::memcpy(&word, bytes.data() + index * kWordBytes, kWordBytes);
    }
    return word;
  }
  // The string that starts at that word.
  std::string_view Text(size_t index) const {
    if (index >= bytes.size() / kWordBytes) return {};
    const std::string_view rest = bytes.substr(index * kWordBytes);
    return rest.substr(0, rest.find('\0'));
  }

  std::string_view bytes;
};

class Reader {
 public:
  explicit Reader(std::string_view code) : code_(code) {}

  bool has_header() const {
    return code_.size() >= kHeaderBytes && Instruction{code_}.Word(0) == kMagic;
  }
  // Where the next instruction starts.
  size_t offset() const { return offset_; }

  // Nothing at the end, or at an instruction whose length is wrong.
  std::optional<Instruction> Next() {
    if (!has_header()) return std::nullopt;
    const std::string_view rest = code_.substr(offset_);
    const size_t bytes = (Instruction{rest}.Word(0) >> 16) * kWordBytes;
    if (bytes == 0 || bytes > rest.size()) return std::nullopt;
    offset_ += bytes;
    return Instruction{rest.substr(0, bytes)};
  }

 private:
  static constexpr uint32_t kMagic = 0x07230203;
  static constexpr size_t kHeaderBytes = 5 * kWordBytes;

  std::string_view code_;
  size_t offset_ = kHeaderBytes;
};

}  // namespace warpline::spirv
