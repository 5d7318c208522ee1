#include "agent/vulkan/pipeline_recorder.h"

#include <vulkan/vulkan_core.h>

#include <bit>
#include <random>

#include "agent/vulkan/pipeline_shaders.h"
#include "server/formats/report_size.h"
#include "tests/support/spirv.h"
#include "tests/support/test_report.h"
#include "tests/support/wire_records.h"

namespace warpline::agent {
namespace {

constexpr uint32_t kComputeStage = VK_SHADER_STAGE_COMPUTE_BIT;
using WorkgroupExtents = std::array<uint32_t, 3>;

constexpr const char* kTwoKernels = R"(
    OpEntryPoint GLCompute %literal "literal"
    OpEntryPoint GLCompute %by_id "by_id"
    OpEntryPoint GLCompute %computed "computed"
    OpExecutionMode %literal LocalSize 8 4 2
    OpExecutionModeId %by_id LocalSizeId %width %one %one
    OpExecutionModeId %computed LocalSizeId %sum %one %one
    %file = OpString "kernels.slang"
    OpSource GLSL 450 %file
    OpName %width "width"
    OpDecorate %width SpecId 0
    OpDecorate %gain SpecId 1
    OpDecorate %bias SpecId 2
    OpDecorate %fast SpecId 3
    %uint = OpTypeInt 32 0
    %short = OpTypeInt 16 1
    %float = OpTypeFloat 32
    %bool = OpTypeBool
    %one = OpConstant %uint 1
    %width = OpSpecConstant %uint 32
    %gain = OpSpecConstant %float 1
    %bias = OpSpecConstant %short 1
    %fast = OpSpecConstantTrue %bool
    %sum = OpSpecConstantOp %uint IAdd %width %one )";

TEST(ShaderSummary, FindsEachEntryPointsWorkgroupSize) {
  const ShaderSummary code(AssembledSpirv(kTwoKernels));
  const ShaderSummary::Specializations wide = {{0, {128, 4}}};
  EXPECT_EQ(code.source(), "kernels.slang");
  EXPECT_EQ(code.WorkgroupSize(kComputeStage, "literal", wide), (WorkgroupExtents{8, 4, 2}));
  EXPECT_EQ(code.WorkgroupSize(kComputeStage, "by_id", {}), (WorkgroupExtents{32, 1, 1}));
  EXPECT_EQ(code.WorkgroupSize(kComputeStage, "by_id", wide), (WorkgroupExtents{128, 1, 1}));
  EXPECT_EQ(code.WorkgroupSize(kComputeStage, "computed", {}), std::nullopt);
  EXPECT_EQ(code.WorkgroupSize(kComputeStage, "absent", {}), std::nullopt);
  EXPECT_EQ(code.WorkgroupSize(VK_SHADER_STAGE_VERTEX_BIT, "literal", {}), std::nullopt);

  const ShaderSummary built_in(AssembledSpirv(std::string(kTwoKernels) + R"(
      OpDecorate %size BuiltIn WorkgroupSize
      %size = OpSpecConstantComposite %vector %one %width %one)"));
  EXPECT_EQ(built_in.WorkgroupSize(kComputeStage, "literal", wide), (WorkgroupExtents{1, 128, 1}));
}

TEST(ShaderSummary, GivesConstantsTheirNamesAndTypes) {
  const ShaderSummary code(AssembledSpirv(kTwoKernels));
  const auto text = [&](uint32_t id, uint64_t bits, uint32_t bytes) {
    const v1::Setting setting = code.DescribeConstant(id, {bits, bytes});
    return setting.name() + " = " + setting.value();
  };
  EXPECT_EQ(text(0, 64, 4), "0 (width) = 64");
  EXPECT_EQ(text(1, std::bit_cast<uint32_t>(0.1F), 4), "1 = 0.1");
  EXPECT_EQ(text(2, 0xFFFE, 2), "2 = -2");
  EXPECT_EQ(text(3, 0, 4), "3 = false");
  EXPECT_EQ(text(9, 255, 4), "9 = 0xff");
}

TEST(DefaultPipelineName, IsShortAndTellsSpecialisationsApart) {
  const auto stage = [](uint32_t bit, std::string_view entry, std::string_view module = "") {
    return PipelineStage{{0x1a2b3c4d5e6f7a8b, 100, bit}, entry, module};
  };
  EXPECT_EQ(DefaultPipelineName({stage(1, "main"), stage(16, "shade")}), "vert 1a2b3c + shade");
  EXPECT_EQ(DefaultPipelineName({stage(1, "main", "sky"), stage(16, "main", "sky")}), "sky");
  EXPECT_EQ(DefaultPipelineName({stage(32, "across", "blur")}), "blur:across");
  EXPECT_TRUE(
      DefaultPipelineName({stage(256, "a"), stage(512, "b"), stage(512, "c"), stage(512, "d")})
          .starts_with("a + 3 more "));
  std::set<std::string> names;
  for (uint64_t value = 0; value < 100; ++value) {
    PipelineStage tuned = stage(32, "blur");
    tuned.constants = {{0, {value << 30, 8}}, {1, {7, 4}}};
    names.insert(DefaultPipelineName({tuned}));
  }
  EXPECT_EQ(names.size(), 100);
  EXPECT_TRUE(names.contains("blur [0=0 1=7]"));
  for (const std::string& name : names) EXPECT_LE(name.size(), 14);
}

class PipelineRecording : public testing::Test {
 protected:
  template <typename Record>
  void Send(const Record& record, std::string_view text = "") {
    const std::string bytes = WireBytes(record, text).substr(0, sizeof record + text.size());
    ASSERT_TRUE(recorder_.Dispatch(Record::kType, bytes));
  }

  void SendCode(uint64_t hash, size_t from, size_t to) {
    Send(wire::ShaderCode{.offset = static_cast<uint32_t>(from),
                          .hash = hash,
                          .total_bytes = static_cast<uint32_t>(code_.size())},
         std::string_view(code_).substr(from, to - from));
  }

  template <typename Fields>
  static std::string Fact(wire::Fact kind, const Fields& fields, const std::string& text = "") {
    const auto bytes = static_cast<uint16_t>(sizeof fields + text.size());
    return WireList({wire::FactHeader{kind, bytes}}) + WireList({fields}) + text;
  }
  static std::string Kernel(uint64_t hash) {
    return Fact(wire::Fact::kStage, wire::StageFact{hash, 100, kComputeStage}, "literal");
  }

  void SendPipeline(uint32_t number, const std::string& description, bool is_dropped = false) {
    if (!is_dropped) Send(wire::PipelinePart{.pipeline = number}, description);
    Send(wire::Pipeline{.pipeline = number,
                        .call = {int64_t{number} * 100, int64_t{number} * 100 + 50, number, 7, 1},
                        .description_bytes = static_cast<uint32_t>(description.size()),
                        .kind = wire::PipelineKind::kCompute});
  }

  PipelineRecorder::Known Use(uint32_t number) {
    const PipelineRecorder::Known* known = recorder_.Find(number);
    return known != nullptr ? *known : PipelineRecorder::Known();
  }

  server::Trace Finish() {
    recorder_.Finish();
    return report_.FinishAndLoad();
  }

  const std::string code_ = AssembledSpirv(kTwoKernels);
  TestReport report_;
  ProcessTracks tracks_{&report_.writer(), 0, "game"};
  PipelineRecorder recorder_{&report_.writer(), &tracks_};
};

TEST_F(PipelineRecording, ADroppedPieceSpoilsNothingElse) {
  SendCode(1, 0, 40);
  SendCode(1, 80, code_.size());
  SendCode(2, 40, code_.size());
  SendCode(3, 0, 40);
  Send(wire::PipelinePart{.pipeline = 9}, Kernel(3));
  SendCode(3, 40, code_.size());
  SendPipeline(1, Kernel(3), /*is_dropped=*/true);
  SendPipeline(2, Kernel(1));
  SendPipeline(3, Kernel(3));
  EXPECT_EQ(Use(1).name, "Compute pipeline");
  EXPECT_EQ(Use(2).name, "literal");
  EXPECT_EQ(Use(2).workgroup_size, WorkgroupExtents());
  EXPECT_EQ(Use(3).workgroup_size, (WorkgroupExtents{8, 4, 2}));
  EXPECT_EQ(recorder_.Find(9), nullptr);

  const server::Trace trace = Finish();
  EXPECT_EQ(trace.shader_codes, (std::map<std::string, std::string>{{"0000000000000003", code_}}));
  EXPECT_EQ(trace.pipelines.at(Use(1).key).state(0).value(), "incomplete");
  EXPECT_TRUE(Mentions(Join(trace.notes, " "), "the code of 1 of its shaders is missing"));
  EXPECT_TRUE(Mentions(Join(trace.notes, " "), "1 of its pipelines is incomplete"));
}

TEST_F(PipelineRecording, ALaterNameReplacesAnEarlierOne) {
  for (uint32_t number = 1; number <= 4; ++number) SendPipeline(number, Kernel(1));
  Use(2);
  for (uint32_t number = 1; number <= 3; ++number) {
    Send(wire::PipelineName{.pipeline = number}, "water\xff");
  }
  Send(wire::PipelineName{.pipeline = 3});
  const server::Trace trace = Finish();
  Texts names;
  for (const Slice& slice : trace.tracks.at(0).slices) {
    const v1::Pipeline& pipeline = trace.pipelines.at(trace.LabelOf(slice).graphics().pipeline());
    names.push_back(pipeline.name());
    EXPECT_EQ(pipeline.shaders_size(), 1);
  }
  EXPECT_EQ(names, (Texts{"water\uFFFD", "water\uFFFD", "literal", "literal"}));
}

// They pack to almost nothing, as the permutations of a game's pipelines do.
std::string WordyExecutable() { return std::string(16'000, 'x'); }

TEST_F(PipelineRecording, OfVeryManyThoseThatAreUsedAreWhole) {
  constexpr uint32_t kCount = 2000;
  const std::string description =
      Kernel(1) + Fact(wire::Fact::kExecutable, wire::ExecutableFact{}, WordyExecutable());
  for (uint32_t number = 1; number <= kCount; ++number) SendPipeline(number, description);
  const uint64_t used = Use(1000).key;
  const server::Trace trace = Finish();
  EXPECT_EQ(trace.pipelines.size(), kCount);
  EXPECT_EQ(trace.pipelines.at(used).shaders_size(), 1);
  EXPECT_EQ(trace.pipelines.at(used + 1).shaders_size(), 0);
  EXPECT_EQ(trace.pipelines.at(used + 1).name(), "literal");
  EXPECT_TRUE(Mentions(Join(trace.notes, " "), "have only a name"));
  EXPECT_TRUE(trace.losses.empty());
}

TEST_F(PipelineRecording, AServerTakesAsManyAsAReportHolds) {
  v1::Pipeline pipeline;
  pipeline.set_name(WordyExecutable());
  for (uint64_t key = 1; key <= 2000; ++key) {
    pipeline.set_key(key);
    report_.writer().Put(pipeline);
  }
  const server::Trace trace = Finish();
  EXPECT_EQ(trace.pipelines.size() + trace.losses.at("past the limit on pipelines in a report"),
            2000);
  EXPECT_TRUE(server::AdmitReport(report_.path(), FileSize(report_.path()), UINT64_MAX).ok());
}

TEST_F(PipelineRecording, AnythingInTheRecordsGivesAReportThatLoads) {
  std::mt19937 random(std::hash<std::string>()(code_));
  constexpr uint32_t kRounds = 300;
  for (uint32_t number = 1; number <= kRounds; ++number) {
    std::string code = code_.substr(0, code_.size() - number % 8);
    for (int i = 0; i < 8; ++i)
      code[20 + random() % (code.size() - 20)] = static_cast<char>(random());
    Send(wire::ShaderCode{.hash = number, .total_bytes = static_cast<uint32_t>(code.size())}, code);
    std::string description = Kernel(number);
    for (int i = 0; i < 30; ++i) {
      std::string noise(random() % 128, '\0');
      for (char& byte : noise) byte = static_cast<char>(random() % 2 != 0 ? random() : 0);
      description += Fact(static_cast<wire::Fact>(random() % 24), '\0', noise);
    }
    SendPipeline(number, description.substr(0, description.size() - number % 8));
  }
  EXPECT_FALSE(recorder_.Dispatch(wire::Type::kPipeline, "short"));
  SendPipeline(1, "");
  const server::Trace trace = Finish();
  EXPECT_EQ(trace.pipelines.size(), kRounds);
  EXPECT_EQ(trace.losses.at(kOverwrittenCause), 1);
}

}  // namespace
}  // namespace warpline::agent
