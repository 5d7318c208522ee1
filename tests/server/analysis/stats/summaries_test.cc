#include <algorithm>
#include <random>

#include "tests/server/analysis/stats/scene.h"

namespace warpline::server::stats {
namespace {

TEST(StatsSpread, HasTheMedianThatSortingGives) {
  std::mt19937_64 random(7);
  for (int round = 0; round < 200; ++round) {
    std::vector<int64_t> values(1 + random() % 6000);
    const uint64_t limit = uint64_t{1} << random() % 40;
    // In every other round, the two middle values lie far apart.
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<int64_t>(random() % limit + (round % 2) * (i % 2) * limit * 50);
    }
    const Spread spread = SpreadOf(values);
    std::sort(values.begin(), values.end());
    const int64_t middle_two = values[(values.size() - 1) / 2] + values[values.size() / 2];
    ASSERT_EQ(spread.median, static_cast<double>(middle_two) / 2) << round;
    ASSERT_EQ(spread.min, values.front());
    ASSERT_EQ(spread.max, values.back());
  }
  EXPECT_EQ(SpreadOf({INT64_MAX, INT64_MAX}).total, INT64_MAX);
}

TEST(StatsSummaries, GiveTheSpreadOfEachNameToATenth) {
  Scene scene;
  for (const int64_t ns : {10, 1, 2}) scene.Kernel("odd", {0, ns});
  for (const int64_t ns : {40, 10, 25, 20}) scene.Kernel("even", {0, ns});
  scene.Kernel("once", {0, 13});
  scene.Work(Scene::Of(v1::SLICE_KIND_MEMSET), "set", {0, 0});
  for (const int64_t ns : {1, 1, 1, 2}) scene.Call("tie", {0, ns});
  // Percent, total, count, mean, median, least, most, deviation.
  EXPECT_EQ(Lines(scene.trace(), "cuda_gpu_kern_sum"),
            (Texts{"78.5 95 4 23.8 22.5 10 40 12.5 even", "10.7 13 3 4.3 2 1 10 4.9 odd",
                   "10.7 13 1 13 13 13 13 0 once"}));
  EXPECT_EQ(Lines(scene.trace(), "cuda_gpu_mem_time_sum"), Texts{"0 0 1 0 0 0 0 0 set"});
  EXPECT_EQ(Lines(scene.trace(), "cuda_api_sum"), Texts{"100 5 4 1.2 1 1 2 0.5 tie"});
  EXPECT_EQ(Lines(scene.trace(), "nvtx_sum"), Texts{});
  EXPECT_TRUE(
      Fails(PrepareStats(scene.trace(), "kernels"), Code::kInvalidArgument, "cuda_gpu_kern_sum"));
}

TEST(StatsSummaries, OrderMemoryBySizeOrByTimeAndBesideKernels) {
  Scene scene;
  scene.Work(Scene::Of(v1::SLICE_KIND_COPY), "in", {0, 10}, {.value = 100});
  scene.Work(Scene::Of(v1::SLICE_KIND_COPY), "in", {10, 40}, {.value = 301});
  scene.Work(Scene::Of(v1::SLICE_KIND_MEMSET), "set", {40, 50}, {.value = 5000});
  scene.Kernel("k", {50, 80});
  EXPECT_EQ(Lines(scene.trace(), "cuda_gpu_mem_size_sum"),
            (Texts{"5000 1 5000 5000 5000 5000 0 set", "401 2 200.5 200.5 100 301 142.1 in"}));
  EXPECT_EQ(Lines(scene.trace(), "cuda_gpu_mem_time_sum", {"time_percent", "name"}),
            (Texts{"80 in", "20 set"}));
  EXPECT_EQ(Lines(scene.trace(), "cuda_gpu_sum", {"time_percent", "total_ns", "category", "name"}),
            (Texts{"50 40 MEMORY_OPER in", "37.5 30 CUDA_KERNEL k", "12.5 10 MEMORY_OPER set"}));
}

TEST(StatsSummaries, KeepRangesApartByDomainStyleAndEndingButNotColour) {
  Scene scene;
  v1::Label coloured = scene.RangeIn("");
  coloured.mutable_annotation()->set_color_argb(2);
  v1::Label cut_short = scene.RangeIn("");
  cut_short.mutable_annotation()->set_unfinished(true);
  scene.Range("step", {0, 25});
  scene.Range("step", {25, 50}, coloured);
  scene.Range("step", {0, 30}, scene.RangeIn("NCCL"));
  scene.Range("step", {0, 19}, scene.RangeIn("", true));
  scene.Range("step", {50, 51}, cut_short);
  scene.Range("mark", {3, 3}, Scene::Of(v1::SLICE_KIND_MARK));
  EXPECT_EQ(
      Lines(scene.trace(), "nvtx_sum"),
      (Texts{"50 50 2 25 25 25 25 0 PushPop step", "30 30 1 30 30 30 30 0 PushPop NCCL:step",
             "19 19 1 19 19 19 19 0 StartEnd step", "1 1 1 1 1 1 1 0 PushPop step (unfinished)"}));
}

TEST(StatsLaunches, SplitIntoCallQueueAndRun) {
  Scene scene;
  scene.Kernel("k", {30, 50}, scene.Call("launch", {0, 10}));
  // It starts and ends during its call, so it never queued.
  scene.Kernel("k", {105, 115}, scene.Call("launch", {100, 120}));
  scene.Kernel("k", {201, 204}, scene.Call("graph", {200, 202}));
  scene.gpu = 1;
  scene.Launch("k", 300, {400, 401});
  scene.Kernel("orphan", {500, 600});
  EXPECT_EQ(Lines(scene.trace(), "cuda_kern_exec_sum"),
            (Texts{"100 1 5 1 1 101 101 101 101 0 2 2 2 2 0 98 98 98 98 0 1 1 1 1 0 launch k",
                   "100 1 4 2 1 35 35 20 50 21.2 15 15 10 20 7.1 20 20 20 20 0 15 15 10 20 7.1 "
                   "launch k",
                   "100 1 4 1 0 4 4 4 4 0 2 2 2 2 0 - - - - - 3 3 3 3 0 graph k"}));
  EXPECT_TRUE(Mentions(NotesOf(scene.trace(), "cuda_kern_exec_sum"), "1 kernel whose"));
}

// Two steps with ranges inside, and launches before them and from another thread.
void AddNestedRanges(Scene* scene) {
  scene->Launch("a", 0, {10, 11});
  scene->Range("step", {100, 200});
  scene->Range("inner", {100, 120});
  scene->Range("idle", {120, 130});
  scene->Launch("a", 100, {1000, 1010});
  scene->Launch("b", 130, {1050, 1100});
  scene->Range("step", {200, 260});
  scene->Launch("a", 200, {2000, 2030});
  scene->Work(Scene::Of(v1::SLICE_KIND_COPY), "copy", {2030, 2040},
              {.link = scene->Call("copy", {210, 212})});
  scene->Range("request", {125, 205}, scene->RangeIn("", true));
  scene->thread = 2;
  scene->Launch("b", 150, {3000, 3007});
}

TEST(StatsRanges, AreProjectedOntoTheWorkOfTheirThread) {
  Scene scene;
  AddNestedRanges(&scene);
  EXPECT_EQ(Lines(scene.trace(), "nvtx_gpu_proj_sum"),
            (Texts{"request StartEnd 980 80 1 980 980 980 980 0 2 2 - -",
                   "step PushPop 140 160 2 70 70 40 100 42.4 4 2 0 1",
                   "inner PushPop 10 20 1 10 10 10 10 0 1 1 1 0"}));
  EXPECT_TRUE(Mentions(NotesOf(scene.trace(), "nvtx_gpu_proj_sum"), "1 launch from threads"));
}

TEST(StatsRanges, CountAKernelInEveryRangeAroundItsLaunch) {
  Scene scene;
  AddNestedRanges(&scene);
  EXPECT_EQ(Lines(scene.trace(), "nvtx_kern_sum"),
            (Texts{"- - 100 1 - 1 1 1 1 1 1 0 a", "- - 100 2 - 1 7 7 7 7 7 0 b",
                   "inner PushPop 100 1 1 1 10 10 10 10 10 0 a",
                   "request StartEnd 100 1 1 1 50 50 50 50 50 0 b",
                   "request StartEnd 100 1 1 1 30 30 30 30 30 0 a",
                   "step PushPop 100 1 1 1 50 50 50 50 50 0 b",
                   "step PushPop 100 1 2 2 40 20 20 10 30 14.1 a"}));
}

TEST(StatsRanges, GiveNoRowsWithoutRanges) {
  Scene scene;
  scene.Launch("a", 0, {10, 11});
  EXPECT_EQ(Lines(scene.trace(), "nvtx_kern_sum"), Texts{});
  EXPECT_EQ(NotesOf(scene.trace(), "nvtx_gpu_proj_sum"), "");
}

TEST(StatsRanges, RefuseAnOverlapThatWouldExhaustMemory) {
  Scene scene;
  for (int i = 0; i < 16'000; ++i) {
    scene.Range("request", {0, 100'000}, scene.RangeIn("", true));
    scene.Launch("k", i, {i, i + 1});
  }
  EXPECT_TRUE(Fails(PrepareStats(scene.trace(), "nvtx_kern_sum"), Code::kResourceExhausted,
                    "256,000,000 launches"));
}

TEST(StatsOperators, SeparateTheirOwnTimeFromThatOfNestedOnes) {
  Scene scene;
  scene.Operator("linear", {0, 100}, 1);
  scene.Operator("mm", {10, 50}, 2);
  scene.Operator("mm", {20, 30}, 3);
  scene.Operator("view", {100, 105}, 4);
  scene.Launch("gemm", 21, {200, 260}, 3);
  scene.Launch("reduce", 40, {260, 275}, 2);
  scene.Launch("bias", 60, {275, 300}, 1);
  scene.Launch("outside", 110, {300, 900});
  // Percent, own and whole time on the GPU, the same on the host, calls, launches.
  EXPECT_EQ(Lines(scene.trace(), "operator_sum"),
            (Texts{"75 75 75 40 40 2 2 mm", "25 25 100 60 100 1 1 linear", "0 0 0 5 5 1 0 view"}));
}

TEST(StatsTraces, ListEventsOfAllTracksInOrderOfStart) {
  Scene scene;
  v1::Label kernel = Scene::Of(v1::SLICE_KIND_KERNEL);
  v1::KernelLaunch* launch = kernel.mutable_launch();
  launch->set_grid_x(2);
  launch->set_grid_y(3);
  launch->set_grid_z(4);
  launch->set_block_x(5);
  launch->set_block_y(6);
  launch->set_block_z(7);
  launch->set_registers_per_thread(32);
  launch->set_dynamic_shared_bytes(4096);
  v1::Label transfer = Scene::Of(v1::SLICE_KIND_COPY);
  transfer.mutable_transfer()->set_source(v1::MEMORY_KIND_PINNED);
  transfer.mutable_transfer()->set_destination(v1::MEMORY_KIND_DEVICE);
  scene.Work(kernel, "k", {20, 30}, {.link = scene.Call("launch", {5, 8})});
  scene.thread = 2;
  scene.gpu = 1;
  scene.stream = 9;
  scene.Work(transfer, "in", {10, 13},
             {.link = scene.Call("copy", {1, 3}, {.value = 600}), .value = 100});
  transfer.set_kind(v1::SLICE_KIND_MEMSET);
  scene.Work(transfer, "set", {40, 40}, {.value = 8});
  EXPECT_EQ(Lines(scene.trace(), "cuda_gpu_trace"),
            (Texts{"10 3 2 - - - - - - - - - 100 33333333333 Pinned Device H100 (5) 1 9 in",
                   "20 10 1 2 3 4 5 6 7 32 0 4096 - - - - H100 (4) - 7 k",
                   "40 0 - - - - - - - - - - 8 - Device - H100 (5) 1 9 set"}));
  EXPECT_EQ(Lines(scene.trace(), "cuda_api_trace"),
            (Texts{"1 2 copy 600 2 100 2 - -", "5 3 launch 0 1 100 1 - main"}));
}

TEST(StatsOfRecordings, HaveTheCountsInTheirSource) {
  const Trace graph = Must(LoadTrace(FixturePath("graph.wlr")));
  EXPECT_EQ(Lines(graph, "nvtx_gpu_proj_sum", {"name", "count", "gpu_ops", "avg_level"}),
            (Texts{"work 1 5000 0", "step 25 5000 1"}));
  EXPECT_EQ(Lines(graph, "nvtx_kern_sum", {"range", "range_count", "count"}),
            (Texts{"- - 1", "step 25 5000", "work 1 5000"}));
  EXPECT_EQ(Lines(graph, "cuda_kern_exec_sum", {"api_name", "count"}).size(), 2U);
  const Trace pageable = Must(LoadTrace(FixturePath("pageable.wlr")));
  EXPECT_EQ(Lines(pageable, "cuda_gpu_mem_size_sum", {"count", "total_bytes", "stddev_bytes"}),
            (Texts{"20 1342177280 0", "20 1342177280 0", "1 67108864 0"}));
}

}  // namespace
}  // namespace warpline::server::stats
