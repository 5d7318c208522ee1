#include <cmath>
#include <random>

#include "common/metric_sets.h"
#include "tests/server/analysis/kernels/measured.h"

namespace warpline::server::kernels {
namespace {

constexpr const char* kLoads = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum";
constexpr const char* kLoadSectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
constexpr const char* kStores = "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum";
constexpr const char* kStoreSectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum";
constexpr const char* kLoadUse = "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.ratio";
constexpr const char* kLocalSectors = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum";
constexpr const char* kConflicts = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum";
constexpr const char* kWavefronts = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum";
constexpr const char* kFromL2 = "l1tex__m_xbar2l1tex_read_bytes.sum";
constexpr const char* kThreads = "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio";
constexpr const char* kIssue = "smsp__issue_active.avg.pct_of_peak_sustained_active";
constexpr const char* kWarpCycles = "smsp__average_warp_latency_per_inst_issued.ratio";
constexpr const char* kFmaPipe = "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_active";
constexpr const char* kFp64Pipe = "sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_active";
constexpr const char* kTensorPipe =
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active";
constexpr const char* kXuPipe = "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_active";
constexpr const char* kLsuPipe = "sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_active";

// 100 µs, in which the multiprocessors have 26 million cycles together.
v1::KernelRow Judged(double compute, double memory, Counters counters = {}, const Shape& shape = {},
                     const std::string& name = "work") {
  counters.insert({{kDurationNs, 1e5},
                   {"sm__cycles_elapsed.avg", 2e5},
                   {kCompute, compute},
                   {kMemory, memory},
                   {kAchieved, 90}});
  return AnalysisOf(counters, shape, name).kernel();
}

Texts Found(double compute, double memory, const Counters& counters = {}, const Shape& shape = {},
            const std::string& name = "work") {
  return FindingsOf(Judged(compute, memory, counters, shape, name));
}

TEST(KernelBound, FollowsTheBusierSide) {
  EXPECT_EQ(Judged(65, 30).bound(), v1::BOUND_COMPUTE);
  EXPECT_EQ(Judged(30, 65).bound(), v1::BOUND_MEMORY);
  EXPECT_EQ(Judged(89, 88.5).bound(), v1::BOUND_MEMORY);
  EXPECT_EQ(Judged(55, 55).bound(), v1::BOUND_LATENCY);
  EXPECT_TRUE(Judged(5, 85).near_limit());
  EXPECT_FALSE(Judged(5, 75).near_limit());
  EXPECT_FALSE(Judged(95, 5, {{kThreads, 2}}).near_limit());
  EXPECT_TRUE(Mentions(Judged(5, 85).verdict(), "cannot show whether some of that work is wasted"));
}

TEST(KernelBound, IsUnknownWithTooFewMetrics) {
  const v1::KernelRow row = AnalysisOf({{kCompute, 70}, {kDram, 10}}).kernel();
  EXPECT_EQ(row.bound(), v1::BOUND_UNSPECIFIED);
  EXPECT_TRUE(Mentions(row.verdict(), "--set basic"));
  EXPECT_EQ(AnalysisOf({{kDram, 90}}).kernel().bound(), v1::BOUND_MEMORY);
}

TEST(KernelBound, OfATinyKernelIsItsLaunch) {
  const v1::KernelRow row = Judged(1, 1, {{kDurationNs, 2500}, {kThreads, 1}}, {.blocks = 1});
  EXPECT_EQ(FindingsOf(row), Texts{});
  EXPECT_TRUE(Mentions(row.verdict(), "launch overhead"));
}

TEST(KernelFindings, Uncoalesced) {
  const Texts found = {"uncoalesced"};
  EXPECT_EQ(Found(5, 85, {{kLoads, 2e5}, {kLoadSectors, 64e5}}), found);
  EXPECT_EQ(Found(5, 85, {{kStores, 2e5}, {kStoreSectors, 64e5}}), found);
  EXPECT_EQ(Found(5, 85, {{kLoads, 4e5}, {kLoadSectors, 64e5}, {kLoadUse, 8}}), found);
  // float4s, with and without their width known; asynchronous copies; a broadcast; a few strays.
  EXPECT_EQ(Found(5, 85, {{kLoads, 4e5}, {kLoadSectors, 64e5}, {kLoadUse, 32}}), Texts{});
  EXPECT_EQ(Found(5, 85, {{kLoads, 4e5}, {kLoadSectors, 64e5}}), Texts{});
  EXPECT_EQ(Found(5, 85, {{kLoads, 4e5}, {kLoadSectors, 64e5}, {kLoadUse, 0}}), Texts{});
  EXPECT_EQ(Found(5, 85, {{kLoads, 64e5}, {kLoadSectors, 64e5}, {kLoadUse, 4}}), Texts{});
  EXPECT_EQ(Found(5, 85, {{kLoads, 100}, {kLoadSectors, 3200}}), Texts{});
}

TEST(KernelFindings, UncoalescedOnlyIfTheWasteReachesALimitingDram) {
  Counters halves = {{kLoads, 2e5}, {kLoadSectors, 64e5}, {kLoadUse, 16}, {kDram, 85}};
  halves[kDramRead] = 64e5 * 16;
  EXPECT_EQ(Found(5, 85, halves), Texts{});
  halves[kDramRead] = 64e5 * 32;
  EXPECT_EQ(Found(5, 85, halves), Texts{"uncoalesced"});
}

TEST(KernelFindings, Fp64) {
  EXPECT_EQ(Found(90, 5, {{kFp64Pipe, 90}}), Texts{"fp64"});
  EXPECT_TRUE(
      Mentions(Judged(93, 1, {{kFp64Pipe, 12}, {kXuPipe, 93}}).findings(0).evidence(), "converts"));
  EXPECT_EQ(Found(93, 1, {{kFp64Pipe, 1}, {kXuPipe, 93}}), Texts{});
  EXPECT_EQ(Found(90, 5, {{kFp64Pipe, 35}, {kFmaPipe, 90}}), Texts{});
  EXPECT_EQ(Found(35, 90, {{kFp64Pipe, 35}}), Texts{});
}

TEST(KernelFindings, SmallGrid) {
  const Counters waiting = {{kAchieved, 3}, {kIssue, 25}, {kWarpCycles, 4}, {Stall("wait"), 3}};
  const v1::KernelRow row = Judged(1, 1, waiting, {.blocks = 16, .threads = 1024, .registers = 64});
  EXPECT_EQ(FindingsOf(row), Texts{"small_grid"});
  EXPECT_TRUE(Mentions(row.findings(0).advice(), "blocks of 64 would already spread over 132"));
  EXPECT_EQ(Found(10, 10, {{kAchieved, 6}}, {.blocks = 132, .threads = 128}), Texts{"small_grid"});
  // One large block on nearly every multiprocessor, and few blocks that saturate DRAM.
  EXPECT_EQ(Found(70, 40, {}, {.blocks = 128, .shared_bytes = 200'000}), Texts{});
  EXPECT_EQ(Found(5, 88, {}, {.blocks = 64}), Texts{});
}

TEST(KernelFindings, LowOccupancyNamesItsLimitersFix) {
  const auto advice = [](const Shape& shape, double achieved = 11) {
    const v1::KernelRow row = Judged(10, 20, {{kAchieved, achieved}}, shape);
    return FindingsOf(row) == Texts{"low_occupancy"} ? row.findings(0).advice() : "none";
  };
  EXPECT_TRUE(Mentions(advice({.threads = 64, .shared_bytes = 48'000}),
                       "27 KiB would give 25%. Blocks of 512"));
  EXPECT_TRUE(Mentions(advice({.registers = 200}), "__launch_bounds__(256, 2) caps them at 128"));
  const std::string tied = advice({.registers = 200, .shared_bytes = 200'000});
  for (const char* part : {"tied", "(256, 2) caps them at 128", "113 KiB would give 25%"})
    EXPECT_TRUE(Mentions(tied, part));
  // Shared memory has room for five blocks, so a cap for six would be in vain.
  EXPECT_TRUE(Mentions(advice({.threads = 128, .registers = 128, .shared_bytes = 44'000}),
                       "(128, 5) caps them at 96"));
  EXPECT_TRUE(Mentions(advice({.threads = 32}, 40), "Blocks of 64 threads would reach 100%"));
  EXPECT_TRUE(Mentions(advice({}, 20), "grid-stride loop"));
  EXPECT_EQ(advice({}, 70), "none");
}

TEST(KernelFindings, LowOccupancyIsNoFaultOfATunedProduct) {
  const Shape tiled = {.registers = 200};
  EXPECT_EQ(Found(88, 60, {{kAchieved, 12}}, tiled), Texts{});
  EXPECT_EQ(Found(50, 40, {{kAchieved, 12}, {kTensorPipe, 50}}, tiled), Texts{});
}

TEST(KernelFindings, BankConflicts) {
  EXPECT_EQ(Found(5, 90, {{kWavefronts, 2e7}, {kConflicts, 1e7}}), Texts{"bank_conflicts"});
  // Wide accesses, and conflicts that take no time.
  EXPECT_EQ(Found(5, 90, {{kWavefronts, 2e7}, {kConflicts, 2e4}}), Texts{});
  EXPECT_EQ(Found(5, 90, {{kWavefronts, 32e3}, {kConflicts, 31e3}}), Texts{});
}

TEST(KernelFindings, Divergence) {
  EXPECT_EQ(Found(95, 5, {{kThreads, 17}}), Texts{"divergence"});
  EXPECT_EQ(Found(95, 5, {{kThreads, 26}}), Texts{});
  EXPECT_EQ(Found(95, 5, {{kThreads, 16.5}}, {.threads = 33}), Texts{});
  EXPECT_EQ(Found(5, 90, {{kThreads, 8}, {kIssue, 5}}), Texts{});
}

TEST(KernelFindings, RegisterSpills) {
  const Counters spilling = {{kLocalSectors, 1e7}, {kLoadSectors, 1e6}};
  EXPECT_TRUE(Mentions(Judged(10, 75, spilling).findings(0).advice(), "more than 32 registers"));
  EXPECT_TRUE(Mentions(Judged(10, 75, spilling, {.registers = 255}).findings(0).advice(),
                       "no more registers"));
  EXPECT_EQ(Found(10, 75, spilling), Texts{"register_spills"});
  EXPECT_EQ(Found(10, 75, {{kLocalSectors, 2e6}, {kLoadSectors, 2e7}}), Texts{});
  EXPECT_EQ(Found(90, 5, {{kLocalSectors, 1e4}}), Texts{});
}

TEST(KernelFindings, LowCacheHitRate) {
  Counters reads = {{kDram, 83}, {kLoadSectors, 1e7}, {kFromL2, 32e7}, {kDramRead, 27e7}};
  EXPECT_EQ(Found(10, 83, reads), Texts{"low_cache_hit_rate"});
  // A stream, in which nothing hits, and a kernel that mostly does hit.
  for (const double from_dram : {32e7, 8e7}) {
    reads[kDramRead] = from_dram;
    EXPECT_EQ(Found(10, 83, reads), Texts{});
  }
  Counters rates = {{"l1tex__t_sector_hit_rate.pct", 3}, {"lts__t_sector_hit_rate.pct", 15}};
  EXPECT_EQ(Found(10, 65, rates), Texts{"low_cache_hit_rate"});
  EXPECT_EQ(Found(10, 88, rates), Texts{});
}

TEST(KernelFindings, LowIlp) {
  const auto waiting = [](const char* reason) {
    Counters counters = {
        {kIssue, 15}, {kWarpCycles, 100}, {Stall("wait"), 2}, {Stall("long_scoreboard"), 2}};
    counters[Stall(reason)] = 90;
    return counters;
  };
  EXPECT_TRUE(Mentions(Judged(15, 20, waiting("long_scoreboard")).findings(0).advice(), "float4"));
  EXPECT_TRUE(Mentions(Judged(15, 20, waiting("wait")).findings(0).advice(), "accumulators"));
  EXPECT_EQ(Found(15, 20, waiting("wait")), Texts{"low_ilp"});
  const Counters basic = {
      {kIssue, 15}, {kWarpCycles, 100}, {kLoads, 1e6}, {"smsp__inst_executed_op_shared_ld.sum", 0}};
  EXPECT_TRUE(Mentions(Judged(15, 20, basic, {}, "void at::native::f()").findings(0).advice(),
                       "library's"));
  EXPECT_EQ(Found(15, 20, waiting("barrier")), Texts{});
  EXPECT_EQ(Found(15, 88, waiting("long_scoreboard")), Texts{});

  Counters scattered = waiting("long_scoreboard");
  scattered.insert({{kLoads, 2e5}, {kLoadSectors, 64e5}});
  EXPECT_EQ(Found(15, 20, scattered), Texts{"uncoalesced"});
}

TEST(KernelFindings, TensorCoresUnused) {
  const Texts found = {"tensor_cores_unused"};
  Counters product = {
      {kFmaPipe, 40}, {kTensorPipe, 0.02}, {kLsuPipe, 60}, {kDram, 2}, {kLoads, 1e6}};
  EXPECT_EQ(Found(70, 60, product, {}, "void my_sgemm<4>(float*)"), found);
  EXPECT_EQ(Found(70, 60, product, {.grid_y = 64}), found);
  EXPECT_EQ(Found(70, 60, product, {}, "convert(GemmParams)"), Texts{});

  MeasuredTrace older;
  older.trace.gpus[0].set_compute_major(6);
  EXPECT_EQ(FindingsOf(older.Analyze(older.Measure(older.Label("sgemm"), product)).kernel()),
            Texts{});
  product[kTensorPipe] = 30;
  EXPECT_EQ(Found(70, 60, product, {}, "sgemm"), Texts{});
}

TEST(KernelFindings, ComeLargestFirst) {
  Counters both = {{kLoads, 2e5}, {kLoadSectors, 64e5}, {kWavefronts, 25e6}, {kConflicts, 24e6}};
  EXPECT_EQ(Found(5, 95, both), (Texts{"bank_conflicts", "uncoalesced"}));
  both[kWavefronts] = 5e6;
  both[kConflicts] = 4e6;
  EXPECT_EQ(Found(5, 95, both), (Texts{"uncoalesced", "bank_conflicts"}));
}

// An imported file can hold any number.
TEST(KernelFindings, NeverShowANumberThatIsNotFinite) {
  const std::array<double, 10> values = {0, -1, 1e-300, 1, 30, 90, 1e7, 1e308, NAN, INFINITY};
  Texts metrics = MetricsOfSet("full");
  for (const char* more :
       {"grid_size", "block_size", "waves_per_multiprocessor", "occupancy_limit_warps",
        "occupancy_limit_blocks", "occupancy_limit_registers", "occupancy_limit_shared_mem"}) {
    metrics.push_back(std::string("launch__") + more);
  }
  metrics.emplace_back("sm__maximum_warps_per_active_cycle_pct");
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    Counters counters;
    for (const std::string& metric : metrics) {
      if (random() % 8 != 0) counters[metric] = values[random() % values.size()];
    }
    const std::string text = AnalysisOf(counters).DebugString();
    for (const char* bad : {" nan", "-nan", " inf\n", "-inf", " inf%", " inf "}) {
      const size_t at = text.find(bad);
      ASSERT_EQ(at, text.npos) << text.substr(at - 100, 200);
    }
  }
}

}  // namespace
}  // namespace warpline::server::kernels
