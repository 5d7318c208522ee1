#include "server/analysis/pipelines/disassembly.h"

#include <spirv-tools/libspirv.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "common/spirv.h"
#include "common/text.h"

namespace warpline::server {
namespace {

// SPIRV-Tools names a type after its parts, so names can double with each instruction, and it
// takes quadratic time to tell equal names apart. Past these limits, ids are shown as numbers.
constexpr size_t kMaxSpirvNames = 4096;
constexpr size_t kMaxSpirvNameBytes = 256;

// Estimates the names that SPIRV-Tools would make.
class SpirvNameBudget {
 public:
  void Add(const spirv::Instruction& instruction) {
    if (!holds()) return;
    const uint32_t opcode = instruction.opcode();
    const auto part = [&](size_t word) { return BytesOf(instruction.Word(word)); };
    switch (opcode) {
      case spirv::kOpName:
        return Name(instruction.Word(1), instruction.Text(2).size());
      case spirv::kOpDecorate:
        if (instruction.Word(2) == spirv::kDecorationBuiltIn) Name(instruction.Word(1), 0);
        return;
      case spirv::kOpTypeVector:
      case spirv::kOpTypeMatrix:
      case spirv::kOpTypeRuntimeArray:
        return Name(instruction.Word(1), part(2));
      case spirv::kOpTypeArray:
        return Name(instruction.Word(1), part(2) + part(3));
      case spirv::kOpTypePointer:
        return Name(instruction.Word(1), part(3));
      default:
        if (opcode >= spirv::kOpTypeVoid && opcode < spirv::kOpConstantTrue) {
          // An opaque type holds its name.
          Name(instruction.Word(1), instruction.Text(2).size());
        } else if (opcode >= spirv::kOpConstantTrue && opcode <= spirv::kOpConstant) {
          Name(instruction.Word(2), part(1));
        }
    }
  }

  bool holds() const { return bytes_.size() <= kMaxSpirvNames && longest_ <= kMaxSpirvNameBytes; }

 private:
  size_t BytesOf(uint32_t id) const {
    const auto found = bytes_.find(id);
    return found != bytes_.end() ? found->second : 0;
  }

  // An id keeps its first name.
  void Name(uint32_t id, size_t bytes_of_parts) {
    constexpr size_t kPrefixBytes = 16;
    const auto named = bytes_.try_emplace(id, kPrefixBytes + bytes_of_parts).first;
    longest_ = std::max(longest_, named->second);
  }

  std::map<uint32_t, size_t> bytes_;
  size_t longest_ = 0;
};

Result<std::string> SpirvToText(std::string_view code, bool with_names) {
  std::vector<uint32_t> words(code.size() / spirv::kWordBytes);
  std::memcpy(words.data(), code.data(), words.size() * spirv::kWordBytes);
  const std::unique_ptr<spv_context_t, void (*)(spv_context)> context(
      spvContextCreate(SPV_ENV_UNIVERSAL_1_6), spvContextDestroy);
  uint32_t options = SPV_BINARY_TO_TEXT_OPTION_INDENT;
  if (with_names) options |= SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES;
  spv_text text = nullptr;
  spv_diagnostic fault = nullptr;
  const spv_result_t result =
      spvBinaryToText(context.get(), words.data(), words.size(), options, &text, &fault);
  const std::unique_ptr<spv_text_t, void (*)(spv_text)> text_owner(text, spvTextDestroy);
  const std::unique_ptr<spv_diagnostic_t, void (*)(spv_diagnostic)> fault_owner(
      fault, spvDiagnosticDestroy);
  if (result != SPV_SUCCESS) {
    const std::string_view reason = fault != nullptr ? fault->error : "it gave no reason";
    return Status(Code::kInvalidArgument, ToUtf8(reason.substr(0, kMaxSpirvNameBytes)));
  }
  // One byte more shows that there is more.
  return ToUtf8({text->str, std::min(text->length, kMaxDisassemblyBytes + 1)});
}

}  // namespace

v1::ShaderText DisassembleSpirv(std::string_view code) {
  v1::ShaderText shader;
  spirv::Reader reader(code.substr(0, kMaxDisassemblyBytes));
  if (!reader.has_header()) {
    shader.set_note("The code is not SPIR-V.");
    return shader;
  }
  SpirvNameBudget names;
  while (const auto instruction = reader.Next()) names.Add(*instruction);
  Result<std::string> text = SpirvToText(code.substr(0, reader.offset()), names.holds());
  if (!text.ok()) {
    shader.set_note(Format("The code is malformed, or newer than this server's disassembler: {}",
                           text.status().message()));
    return shader;
  }

  std::vector<std::string> notes;
  if (text->size() > kMaxDisassemblyBytes || code.size() > kMaxDisassemblyBytes) {
    text->resize(text->rfind('\n', kMaxDisassemblyBytes - 1) + 1);
    notes.emplace_back("This is only the beginning; spirv-dis shows the rest of the SPIR-V.");
  } else if (reader.offset() != code.size()) {
    notes.push_back(Format("The code is malformed from byte {} on.", reader.offset()));
  }
  if (!names.holds()) {
    notes.emplace_back("Ids are shown as numbers, because their names are too many or too long.");
  }
  shader.set_disassembly(*std::move(text));
  shader.set_note(Join(notes, " "));
  return shader;
}

}  // namespace warpline::server
