#pragma once

#include <spirv-tools/libspirv.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace warpline {

// As spirv-as would, without asking whether the module is valid.
inline std::string AssembledSpirv(const std::string& text) {
  std::vector<uint32_t> words;
  if (!spvtools::SpirvTools(SPV_ENV_UNIVERSAL_1_6).Assemble(text, &words)) {
    throw std::runtime_error("cannot assemble the test's SPIR-V");
  }
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof words[0]};
}

}  // namespace warpline
