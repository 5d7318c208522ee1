#include "common/json.h"
#include "tests/server/analysis/stats/scene.h"

namespace warpline::server::stats {
namespace {

class StatsFilterTest : public testing::Test {
 protected:
  // Each kernel runs long after its launch, so that time and range choose differently.
  StatsFilterTest() {
    scene_.Range("epoch", {100, 900});
    scene_.Range("step", {100, 200});
    scene_.Range("inner", {110, 120});
    scene_.Launch("first", 110, {1000, 1100});
    scene_.Launch("between", 200, {1100, 1200});
    scene_.Range("step", {300, 400});
    scene_.Range("send", {310, 320}, scene_.RangeIn("NCCL"));
    scene_.Launch("second", 310, {1200, 1300});
    scene_.Range("a@b/0", {500, 510});
    scene_.Launch("odd", 500, {1300, 1400});
    scene_.thread = 2;
    scene_.Launch("backward", 150, {1400, 1500});
    scene_.process = 1;
    scene_.gpu = 1;
    scene_.Launch("other", 150, {1000, 1500});
  }

  static v1::EventFilter FilterOf(std::string_view json) {
    v1::EventFilter filter;
    Must(MessageFromJson(json, &filter));
    return filter;
  }
  std::string Column(const char* table, const char* key, std::string_view json) {
    return Join(Lines(scene_.trace(), table, {key}, FilterOf(json)), " ");
  }
  std::string Kernels(std::string_view json) { return Column("cuda_gpu_trace", "name", json); }
  Status Outcome(std::string_view json) {
    return PrepareStats(scene_.trace(), "nvtx_sum", FilterOf(json)).status();
  }

  Scene scene_;
};

TEST_F(StatsFilterTest, ATimeKeepsWhatOverlapsItWhole) {
  EXPECT_EQ(Kernels("{start_ns: 1100, end_ns: 1300}"), "other between second");
  EXPECT_EQ(Kernels("{start_ns: 1499}"), "other backward");
  EXPECT_EQ(Kernels("{end_ns: 1000}"), "");
  EXPECT_EQ(Column("nvtx_sum", "total_ns", "{start_ns: 150, end_ns: 151}"), "800 100");
}

TEST_F(StatsFilterTest, ARangeKeepsWhatItLaunchedHoweverLateThatRuns) {
  EXPECT_EQ(Kernels("{range: 'step'}"), "first second backward");
  EXPECT_EQ(Column("cuda_api_trace", "start_ns", "{range: 'step'}"), "110 150 310");
  EXPECT_EQ(Column("nvtx_sum", "name", "{range: 'step'}"), "step inner NCCL:send");
  EXPECT_EQ(Column("nvtx_gpu_proj_sum", "avg_level", "{range: 'inner'}"), "2");
  EXPECT_EQ(Column("cuda_kern_exec_sum", "name", "{range: 'inner'}"), "first");
}

TEST_F(StatsFilterTest, ARangeHasSeveralSpellings) {
  EXPECT_EQ(Kernels("{range: 'step/0'}"), "first backward");
  EXPECT_EQ(Kernels("{range: 'step/1'}"), "second");
  for (const char* name : {"send", "NCCL:send", "send@NCCL", "send@NCCL/0"}) {
    EXPECT_EQ(Kernels(Format("{{range: '{}'}}", name)), "second") << name;
  }
  EXPECT_EQ(Kernels("{range: 'a@b/0'}"), "odd");
}

TEST_F(StatsFilterTest, AProcessOrAGpuKeepsItsOwn) {
  for (const char* json : {"{pids: [101]}", "{gpus: ['5']}", "{gpus: ['GPU-b0ff']}",
                           "{gpus: ['B0']}", "{pids: [100, 101], gpus: ['5']}"}) {
    EXPECT_EQ(Kernels(json), "other") << json;
    EXPECT_EQ(Column("cuda_api_trace", "pid", json), "101") << json;
    EXPECT_EQ(Column("nvtx_kern_sum", "name", json), "") << json;
  }
  EXPECT_EQ(Kernels("{pids: [100], gpus: ['5']}"), "");
}

TEST_F(StatsFilterTest, PartsCombine) {
  EXPECT_EQ(Kernels("{range: 'step', start_ns: 1100, gpus: ['4']}"), "second backward");
  EXPECT_EQ(Column("nvtx_gpu_proj_sum", "gpu_ops", "{range: 'epoch', end_ns: 1150}"), "2 1 1");
}

TEST_F(StatsFilterTest, AMistakeIsAnsweredWithWhatExists) {
  EXPECT_TRUE(Fails(Outcome("{pids: [7]}"), Code::kNotFound, "it has 100 (a), 101 (b)"));
  EXPECT_TRUE(Fails(Outcome("{gpus: ['0']}"), Code::kNotFound, "4 (H100 GPU-a0ff), 5 (H100"));
  EXPECT_TRUE(Fails(Outcome("{gpus: ['']}"), Code::kNotFound, "no GPU"));
  EXPECT_TRUE(Fails(Outcome("{range: 'stop'}"), Code::kNotFound, "'epoch', 'step'"));
  EXPECT_TRUE(Fails(Outcome("{range: 'step@NCCL'}"), Code::kNotFound, "'step@NCCL'"));
  EXPECT_TRUE(Fails(Outcome("{range: 'step/2'}"), Code::kNotFound, "ran 2 times"));
  EXPECT_TRUE(Fails(Outcome("{start_ns: 2000}"), Code::kNotFound, "ends at 1.50 µs"));
  EXPECT_TRUE(Fails(Outcome("{start_ns: 5, end_ns: 5}"), Code::kInvalidArgument, "must end after"));
  EXPECT_TRUE(Fails(Outcome("{start_ns: -1}"), Code::kInvalidArgument, "not a time"));
}

}  // namespace
}  // namespace warpline::server::stats
