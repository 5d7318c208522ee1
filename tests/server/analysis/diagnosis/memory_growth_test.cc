#include <bit>
#include <deque>
#include <functional>
#include <random>
#include <vector>

#include "server/analysis/diagnosis/memory/trend.h"
#include "tests/support/simulated_memory.h"

namespace warpline::server {
namespace {

std::optional<double> GrowthOfCurve(const std::function<double(int)>& level_at, int count = 36) {
  std::vector<double> levels(count);
  for (int i = 0; i < count; ++i) levels[i] = level_at(i);
  return SustainedGrowthOf(levels);
}

TEST(GrowthTrend, IsTheRateWhateverElseHappensOnce) {
  EXPECT_EQ(GrowthOfCurve([](int i) { return 1e9 + 7 * i; }), 7);
  EXPECT_EQ(GrowthOfCurve([](int i) { return 7 * i; }, 7), 7);
  EXPECT_EQ(GrowthOfCurve([](int i) { return 7 * i + (i > 20 ? 1e9 : 0); }), 7);
  EXPECT_NEAR(GrowthOfCurve([](int i) { return 7 * i + (i == 20 ? 1e9 : 0); }).value_or(0), 7, 1);
  EXPECT_NEAR(GrowthOfCurve([](int i) { return 20 * (i / 5); }).value_or(0), 4, 1);
}

TEST(GrowthTrend, IsAbsentUnlessItGoesOn) {
  EXPECT_FALSE(GrowthOfCurve([](int) { return 5; }));
  EXPECT_FALSE(GrowthOfCurve([](int i) { return i; }, 6));
  EXPECT_FALSE(GrowthOfCurve([](int i) { return 100 - i; }));
  EXPECT_FALSE(GrowthOfCurve([](int i) { return 1000 - 1000 / (i + 1.0); }));
  EXPECT_FALSE(GrowthOfCurve([](int i) { return std::bit_ceil(i + 1U); }));
  for (int at = 1; at < 34; ++at) {
    EXPECT_FALSE(GrowthOfCurve([=](int i) { return std::min(i, at); })) << "plateau at " << at;
    EXPECT_FALSE(GrowthOfCurve([=](int i) { return i > at; })) << "one-off at " << at;
    EXPECT_FALSE(GrowthOfCurve([=](int i) { return i % at; })) << "teeth of " << at;
  }
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    EXPECT_FALSE(GrowthOfCurve([&](int) { return random() % 1000; })) << "noise " << round;
  }
}

class MemoryGrowth : public testing::Test, public SimulatedMemory {
 protected:
  v1::Finding OnlyFinding() {
    const v1::Diagnosis diagnosis = Diagnose();
    EXPECT_EQ(FindingIdsOf(diagnosis), "memory_growth");
    EXPECT_FALSE(Mentions(diagnosis.verdict(), "No change"));
    if (diagnosis.findings().empty()) return {};
    EXPECT_TRUE(diagnosis.verdict().starts_with(diagnosis.findings(0).title()));
    return diagnosis.findings(0);
  }
};

TEST_F(MemoryGrowth, GivesTheTimeLeftAtTheGpusPaceIfTheHostRunsAhead) {
  Tensor(kGpuBytes - 1029 * (8 * kMib));
  Steps(30, [&](int) {
    Tensor(8 * kMib);
    Launch("work", 20 * kMillisecond);
  });
  Synchronize();
  EXPECT_TRUE(Mentions(OnlyFinding().evidence(), " more steps (20.0 s)"));
}

TEST_F(MemoryGrowth, GivesTheRateTheSiteAndTheStepsLeft) {
  Malloc(kGpuBytes - 1029 * (8 * kMib));
  WorkingSteps(30, [&](int step) {
    InRange("scratch", [&] { Release(Malloc(kGib)); });
    InRange("remember", [&] { Malloc(8 * kMib); });
    if (step == 10) InRange("once", [&] { Malloc(800 * kMib); });
  });
  const v1::Finding finding = OnlyFinding();
  EXPECT_EQ(finding.title(), "GPU memory grows by 8.00 MiB a step");
  EXPECT_EQ(finding.estimated_saving_ns(), 0);
  EXPECT_EQ(finding.figures().at("bytes_per_step"), 8 * kMib);
  EXPECT_EQ(finding.figures().at("steps_until_full"), 900);
  EXPECT_TRUE(Mentions(finding.evidence(), "by cudaMalloc in 'step/remember'"));
}

TEST_F(MemoryGrowth, IsSeenUnderChurnThatOutlivesItsStep) {
  std::mt19937 random(1);
  std::deque<Block> queue;
  WorkingSteps(30, [&](int) {
    queue.push_back(Tensor(kGib + random() % kGib));
    Tensor(4 * kKib);
    if (queue.size() <= 3) return;
    Release(queue.front());
    queue.pop_front();
  });
  EXPECT_EQ(OnlyFinding().title(), "Tensor memory grows by 4.00 KiB a step");
}

TEST_F(MemoryGrowth, OfTensorsIsNotToldAgainForTheirBlocks) {
  WorkingSteps(40, [&](int step) {
    if (step % 5 == 0) Malloc(20 * kMib);
    InRange(
        "aten::mul", [&] { Tensor(4 * kMib); }, v1::SLICE_KIND_OPERATOR);
    Malloc(kMib, v1::MEMORY_KIND_PINNED);
  });
  const v1::Finding finding = OnlyFinding();
  EXPECT_EQ(finding.title(), "Tensor memory grows by 4.00 MiB a step");
  EXPECT_TRUE(Mentions(finding.evidence(), "by aten::mul in 'step'"));
  EXPECT_TRUE(finding.evidence().ends_with("Each step also adds 1.00 MiB in Pinned memory."));
}

TEST_F(MemoryGrowth, CountsABufferThatEachStepReplacesWithALargerOne) {
  Block cache = Tensor(kMib);
  WorkingSteps(30, [&](int) { Release(std::exchange(cache, Tensor(cache.bytes + kMib))); });
  EXPECT_TRUE(Mentions(OnlyFinding().advice(), "meant to grow"));
}

TEST_F(MemoryGrowth, IsNotABufferThatIsAllocatedAgain) {
  std::mt19937 random(1);
  Block buffer = Malloc(kMib);
  WorkingSteps(30, [&](int) { Release(std::exchange(buffer, Malloc(kMib + random() % kGib))); });
  EXPECT_EQ(FindingIdsOf(Diagnose()), "");
}

TEST_F(MemoryGrowth, IsNotOneSiteThatTakesOverFromAnother) {
  std::vector<Block> layers(30);
  for (Block& layer : layers) layer = Malloc(2 * kMib);
  WorkingSteps(30, [&](int step) {
    Malloc(kMib);
    Release(layers[step]);
  });
  EXPECT_EQ(FindingIdsOf(Diagnose()), "");
}

TEST_F(MemoryGrowth, IsNotACacheThatFillsNorAListOfScalars) {
  std::deque<Block> cache;
  WorkingSteps(40, [&](int) {
    Tensor(512);
    cache.push_back(Malloc(kMib));
    if (cache.size() <= 32) return;
    Release(cache.front());
    cache.pop_front();
  });
  EXPECT_EQ(FindingIdsOf(Diagnose()), "");
}

TEST_F(MemoryGrowth, ExplainsTheAllocationsInTheLoop) {
  WorkingSteps(30, [&](int) { Malloc(8 * kMib, v1::MEMORY_KIND_DEVICE, kMillisecond); });
  const v1::Diagnosis diagnosis = Diagnose();
  ASSERT_EQ(FindingIdsOf(diagnosis), "alloc_in_loop sync_gap memory_growth");
  EXPECT_TRUE(Mentions(diagnosis.findings(0).advice(), "the price of the growth"));
  EXPECT_TRUE(diagnosis.verdict().starts_with("GPU memory grows"));
}

}  // namespace
}  // namespace warpline::server
