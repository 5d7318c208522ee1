#include "agent/vulkan/shader_summary.h"

#include <vulkan/vulkan_core.h>

#include <bit>

#include "agent/collector/vulkan/pipeline_protocol.h"
#include "common/spirv.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr size_t kMaxShaderEntryPoints = 1024;
constexpr size_t kMaxShaderConstants = 1024;
constexpr size_t kMaxShaderSourceBytes = 256;

constexpr uint32_t kSpirvLocalSize = 17;
constexpr uint32_t kSpirvLocalSizeId = 38;
constexpr uint32_t kSpirvWorkgroupSize = 25;

// 0 for an execution model without workgroups.
uint32_t WorkgroupStageOfModel(uint32_t model) {
  constexpr uint32_t kCompute = 5;
  constexpr uint32_t kTaskNv = 5267;
  constexpr uint32_t kMeshNv = 5268;
  constexpr uint32_t kTask = 5364;
  constexpr uint32_t kMesh = 5365;
  if (model == kCompute) return VK_SHADER_STAGE_COMPUTE_BIT;
  if (model == kTask || model == kTaskNv) return VK_SHADER_STAGE_TASK_BIT_EXT;
  if (model == kMesh || model == kMeshNv) return VK_SHADER_STAGE_MESH_BIT_EXT;
  return 0;
}

}  // namespace

// Ids are used before they are defined, so it gathers the declarations first.
class ShaderSummary::Parser {
 public:
  explicit Parser(std::string_view code) {
    spirv::Reader reader(code);
    while (const auto instruction = reader.Next()) {
      if (instruction->opcode() == spirv::kOpFunction) break;
      Gather(*instruction);
    }
  }

  void Fill(ShaderSummary* summary) const {
    // A path's end says more than its start.
    const std::string_view source = Find(declarations_, source_file_).Text(2);
    summary->source_ =
        ToUtf8(source.substr(source.size() - std::min(source.size(), kMaxShaderSourceBytes)));
    for (const spirv::Instruction& entry : entry_points_) {
      summary->entry_points_.push_back(
          {WorkgroupStageOfModel(entry.Word(1)),
           std::string(entry.Text(3).substr(0, wire::kMaxPipelineNameBytes)),
           SizeOf(entry.Word(2))});
    }
    for (const auto& [id, spec_id] : spec_ids_) {
      if (summary->constants_.size() == kMaxShaderConstants) break;
      summary->constants_[spec_id] = {
          ToUtf8(Find(names_, id).Text(2).substr(0, wire::kMaxPipelineNameBytes)), TypeOf(id)};
    }
  }

 private:
  using ById = std::map<uint32_t, spirv::Instruction>;

  static spirv::Instruction Find(const ById& instructions, uint32_t id) {
    const auto found = instructions.find(id);
    return found != instructions.end() ? found->second : spirv::Instruction();
  }

  void Gather(const spirv::Instruction& instruction) {
    const auto word = [&](size_t index) { return instruction.Word(index); };
    switch (instruction.opcode()) {
      case spirv::kOpEntryPoint:
        if (WorkgroupStageOfModel(word(1)) != 0 && entry_points_.size() < kMaxShaderEntryPoints) {
          entry_points_.push_back(instruction);
        }
        break;
      case spirv::kOpExecutionMode:
      case spirv::kOpExecutionModeId:
        if (word(2) == kSpirvLocalSize || word(2) == kSpirvLocalSizeId) {
          local_sizes_[word(1)] = instruction;
        }
        break;
      case spirv::kOpSource:
        if (source_file_ == 0) source_file_ = word(3);
        break;
      case spirv::kOpName:
        names_[word(1)] = instruction;
        break;
      case spirv::kOpDecorate:
        if (word(2) == spirv::kDecorationSpecId) spec_ids_[word(1)] = word(3);
        if (word(2) == spirv::kDecorationBuiltIn && word(3) == kSpirvWorkgroupSize) {
          built_in_size_ = word(1);
        }
        break;
      case spirv::kOpString:
      case spirv::kOpTypeBool:
      case spirv::kOpTypeInt:
      case spirv::kOpTypeFloat:
        declarations_[word(1)] = instruction;
        break;
      case spirv::kOpConstant:
      case spirv::kOpConstantComposite:
      case spirv::kOpSpecConstantTrue:
      case spirv::kOpSpecConstantFalse:
      case spirv::kOpSpecConstant:
      case spirv::kOpSpecConstantComposite:
        declarations_[word(2)] = instruction;
        break;
      default:
        break;
    }
  }

  Type TypeOf(uint32_t constant) const {
    const spirv::Instruction type = Find(declarations_, Find(declarations_, constant).Word(1));
    if (type.opcode() == spirv::kOpTypeBool) return Type::kBool;
    if (type.opcode() == spirv::kOpTypeFloat) return Type::kFloat;
    return type.Word(3) != 0 ? Type::kSigned : Type::kUnsigned;
  }

  Extent ExtentOf(uint32_t id) const {
    const spirv::Instruction constant = Find(declarations_, id);
    if (constant.opcode() != spirv::kOpConstant && constant.opcode() != spirv::kOpSpecConstant) {
      return {};
    }
    const auto spec_id = spec_ids_.find(id);
    if (spec_id == spec_ids_.end()) return {constant.Word(3)};
    return {constant.Word(3), spec_id->second};
  }

  // The built-in outranks both modes. All three have their operands from word 3 on.
  std::array<Extent, 3> SizeOf(uint32_t function) const {
    const spirv::Instruction size =
        built_in_size_ != 0 ? Find(declarations_, built_in_size_) : Find(local_sizes_, function);
    const bool is_literal = built_in_size_ == 0 && size.Word(2) == kSpirvLocalSize;
    std::array<Extent, 3> extents;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      const uint32_t operand = size.Word(3 + axis);
      extents[axis] = is_literal ? Extent{operand} : ExtentOf(operand);
    }
    return extents;
  }

  std::vector<spirv::Instruction> entry_points_;
  ById local_sizes_;
  ById names_;
  ById declarations_;
  std::map<uint32_t, uint32_t> spec_ids_;
  uint32_t source_file_ = 0;
  uint32_t built_in_size_ = 0;
};

ShaderSummary::ShaderSummary(std::string_view code) { Parser(code).Fill(this); }

std::optional<std::array<uint32_t, 3>> ShaderSummary::WorkgroupSize(
    uint32_t stage, std::string_view entry_point, const Specializations& given) const {
  for (const EntryPoint& entry : entry_points_) {
    if (entry.stage != stage || entry.name != entry_point) continue;
    std::array<uint32_t, 3> size{};
    for (size_t axis = 0; axis < size.size(); ++axis) {
      const Extent& extent = entry.size[axis];
      const auto found = extent.spec_id ? given.find(*extent.spec_id) : given.end();
      size[axis] = found != given.end() ? static_cast<uint32_t>(found->second.bits) : extent.value;
      if (size[axis] == 0) return std::nullopt;
    }
    return size;
  }
  return std::nullopt;
}

v1::Setting ShaderSummary::DescribeConstant(uint32_t id, const Specialization& value) const {
  const auto found = constants_.find(id);
  const Constant* constant = found != constants_.end() ? &found->second : nullptr;
  const auto is = [&](Type type) { return constant != nullptr && constant->type == type; };
  v1::Setting setting;
  const bool has_name = constant != nullptr && !constant->name.empty();
  setting.set_name(has_name ? Format("{} ({})", id, constant->name) : std::to_string(id));
  if (is(Type::kBool)) {
    setting.set_value(value.bits != 0 ? "true" : "false");
  } else if (is(Type::kFloat) && value.bytes == sizeof(float)) {
    setting.set_value(Format("{}", std::bit_cast<float>(static_cast<uint32_t>(value.bits))));
  } else if (is(Type::kFloat) && value.bytes == sizeof(double)) {
    setting.set_value(Format("{}", std::bit_cast<double>(value.bits)));
  } else if (is(Type::kSigned) && value.bytes >= 1 && value.bytes <= sizeof value.bits) {
    const uint32_t unused_bits = 64 - value.bytes * 8;
    setting.set_value(
        std::to_string(static_cast<int64_t>(value.bits << unused_bits) >> unused_bits));
  } else if (is(Type::kUnsigned)) {
    setting.set_value(std::to_string(value.bits));
  } else {
    setting.set_value(Format("{:#x}", value.bits));
  }
  return setting;
}

}  // namespace warpline::agent
