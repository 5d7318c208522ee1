#include "server/analysis/pipelines/details.h"
#include "server/analysis/pipelines/disassembly.h"
#include "tests/server/analysis/stats/scene.h"
#include "tests/support/spirv.h"
#include "tests/support/test_report.h"

namespace warpline::server {
namespace {

TEST(Disassembly, UsesTheModulesNames) {
  const v1::ShaderText text =
      DisassembleSpirv(AssembledSpirv("OpName %1 \"depth\" %1 = OpTypeFloat 32"));
  EXPECT_TRUE(Mentions(text.disassembly(), "%depth = OpTypeFloat 32"));
  EXPECT_EQ(text.note(), "");
}

TEST(Disassembly, SaysWhatIsWrongWithTheCode) {
  EXPECT_EQ(DisassembleSpirv("").note(), "The code is not SPIR-V.");
  EXPECT_EQ(DisassembleSpirv(std::string(64, 'x')).note(), "The code is not SPIR-V.");
  const std::string code = AssembledSpirv("%1 = OpTypeVoid %2 = OpTypeFloat 32");
  const v1::ShaderText cut = DisassembleSpirv(code.substr(0, code.size() - 1));
  EXPECT_TRUE(Mentions(cut.disassembly(), "OpTypeVoid"));
  EXPECT_EQ(cut.note(), "The code is malformed from byte 28 on.");
  const v1::ShaderText unknown = DisassembleSpirv(AssembledSpirv("!0x0001FFFE"));
  EXPECT_EQ(unknown.disassembly(), "");
  EXPECT_TRUE(Mentions(unknown.note(), "Invalid opcode"));
}

TEST(Disassembly, IsText) {
  EXPECT_TRUE(IsUtf8(DisassembleSpirv(AssembledSpirv("%1 = OpString \"\xff\"")).disassembly()));
}

TEST(Disassembly, OfMuchCodeEndsWithAWholeLine) {
  const std::string one = AssembledSpirv("OpCapability Shader");
  std::string code = one;
  while (code.size() < 3 * kMaxDisassemblyBytes) code += one.substr(20);
  const v1::ShaderText text = DisassembleSpirv(code);
  EXPECT_LE(text.disassembly().size(), kMaxDisassemblyBytes);
  EXPECT_GT(text.disassembly().size(), kMaxDisassemblyBytes - 100);
  EXPECT_TRUE(text.disassembly().ends_with("OpCapability Shader\n"));
  EXPECT_TRUE(Mentions(text.note(), "only the beginning"));
}

TEST(Disassembly, ShowsNumbersWhereNamesWouldGrowWithoutBound) {
  std::string doubling = "%1 = OpTypeFloat 32";
  for (int id = 1; id < 100; ++id) doubling += Format(" %{1} = OpTypeArray %{0} %{0}", id, id + 1);
  std::string alike;
  for (int id = 1; id < 5000; ++id) alike += Format("OpName %{} \"a\" ", id);
  for (const std::string& source : {doubling, alike}) {
    const v1::ShaderText text = DisassembleSpirv(AssembledSpirv(source));
    EXPECT_TRUE(Mentions(text.disassembly(), "%99 "));
    EXPECT_TRUE(Mentions(text.note(), "shown as numbers"));
  }
}

// "sky" is made alone, and "water" twice in one call. "early" was made before the recording.
Trace TraceOfPipelines() {
  v1::Origin origin;
  origin.set_start_ns(1000);
  TestReport report(origin);
  ReportWriter& writer = report.writer();
  report.AddStream();
  v1::Track track;
  track.set_id(writer.NewTrackId());
  track.set_kind(v1::TRACK_KIND_COMPILATION);
  writer.Put(track);
  const auto add = [&](uint64_t key, const char* name, int64_t start_ns, int64_t end_ns,
                       int batch) {
    v1::Pipeline pipeline;
    pipeline.set_key(key);
    pipeline.set_name(name);
    for (const char* hash : {"aa", "bb", "aa"}) pipeline.add_shaders()->set_hash(hash);
    v1::Executable* executable = pipeline.add_executables();
    for (const double value : {12.0, 0.5}) {
      executable->add_statistics()->set_value(value);
    }
    writer.Put(pipeline);
    v1::Label label;
    label.set_kind(v1::SLICE_KIND_COMPILATION);
    label.set_name(writer.InternString("an older name"));
    label.mutable_graphics()->set_pipeline(key);
    if (batch != 0) report.Add(track.id(), writer.InternLabel(label), start_ns, end_ns, batch);
  };
  add(UINT64_MAX, "sky", 2000, 2100, 1);
  add(2, "water", 3000, 3600, 2);
  add(3, "water", 3000, 3600, 2);
  add(4, "early", 0, 0, 0);
  v1::ShaderCode code;
  code.set_hash("aa");
  code.set_spirv(AssembledSpirv("OpCapability Shader"));
  writer.Add(code);
  code.set_hash("huge");
  code.mutable_spirv()->resize(size_t{4} << 20);
  writer.Add(code);
  return report.FinishAndLoad(5000);
}

TEST(PipelineDetails, GiveTheCreationAndTheCodeThatIsThere) {
  const Trace trace = TraceOfPipelines();
  const v1::PipelineDetails water = Must(DetailsOfPipeline(trace, 3));
  EXPECT_EQ(std::pair(water.created_ns(), water.creation_ns()), std::pair(2000L, 300L));
  EXPECT_EQ(Join(water.hashes_with_code(), " "), "aa");
  EXPECT_FALSE(Must(DetailsOfPipeline(trace, 4)).has_created_ns());
  EXPECT_TRUE(Fails(DetailsOfPipeline(trace, 5), Code::kNotFound, "no pipeline with the key 5"));
  EXPECT_EQ(Must(TextOfShader(trace, "aa")).spirv(), trace.shader_codes.at("aa"));
  EXPECT_TRUE(Fails(TextOfShader(trace, "bb"), Code::kNotFound));
  const v1::ShaderText huge = Must(TextOfShader(trace, "huge"));
  EXPECT_EQ(huge.spirv(), "");
  EXPECT_TRUE(Mentions(huge.note(), "too large to be sent"));
}

TEST(PipelineStats, ShareABatchsTimeAndFollowTheFilter) {
  const Trace trace = TraceOfPipelines();
  EXPECT_EQ(stats::Lines(trace, "pipeline_create_sum",
                         {"time_percent", "total_ns", "count", "batched_count", "name"}),
            (Texts{"85.7 600 2 2 water", "14.3 100 1 0 sky"}));
  EXPECT_EQ(stats::Lines(trace, "pipeline_state").size(), 12);
  v1::EventFilter filter;
  filter.set_end_ns(1500);
  EXPECT_EQ(stats::Lines(trace, "shader_stats", {"name", "key", "value"}, filter),
            (Texts{"sky 18446744073709551615 12", "sky 18446744073709551615 0.5"}));
}

}  // namespace
}  // namespace warpline::server
