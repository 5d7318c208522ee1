#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "warpline/v1/graphics.pb.h"

namespace warpline::agent {

// What pipelines need to know of a SPIR-V module, so that its code need not be kept.
class ShaderSummary {
 public:
  struct Specialization {
    uint64_t bits = 0;
    uint32_t bytes = 0;
  };
  // By SpecId.
  using Specializations = std::map<uint32_t, Specialization>;

  // Of code that is malformed it knows what comes before the fault.
  explicit ShaderSummary(std::string_view code);
  ShaderSummary() = default;

  // The source file that it names, or empty.
  const std::string& source() const { return source_; }
  // `stage` is a VkShaderStageFlagBits. Nothing for a stage without workgroups, or for a size that
  // is computed from constants.
  std::optional<std::array<uint32_t, 3>> WorkgroupSize(uint32_t stage, std::string_view entry_point,
                                                       const Specializations& given) const;
  // With the name and the type that the code has for it.
  v1::Setting DescribeConstant(uint32_t id, const Specialization& value) const;

 private:
  class Parser;

  enum class Type : uint8_t { kUnsigned, kSigned, kFloat, kBool };
  struct Constant {
    std::string name;
    Type type = Type::kUnsigned;
  };
  struct Extent {
    // 0 if it is not known.
    uint32_t value = 0;
    std::optional<uint32_t> spec_id;
  };
  struct EntryPoint {
    uint32_t stage = 0;
    std::string name;
    std::array<Extent, 3> size;
  };

  std::string source_;
  // Those that have workgroups.
  std::vector<EntryPoint> entry_points_;
  // By SpecId.
  std::map<uint32_t, Constant> constants_;
};

}  // namespace warpline::agent
