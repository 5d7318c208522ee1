#include <vector>

#include "tests/support/simulated_memory.h"

namespace warpline::server {
namespace {

class OutOfMemory : public testing::Test, public SimulatedMemory {
 protected:
  static v1::GpuOccupancy WithOthers(uint64_t bytes) {
    v1::GpuOccupancy occupancy;
    occupancy.set_total_bytes(kGpuBytes);
    occupancy.set_others_bytes(bytes);
    if (bytes == 0) return occupancy;
    v1::GpuOccupancy::Holder* holder = occupancy.add_holders();
    holder->set_pid(77);
    holder->set_name("jupyter");
    holder->set_bytes(bytes);
    return occupancy;
  }
  void FailBeside(uint64_t others_bytes, uint64_t bytes) {
    const v1::GpuOccupancy occupancy = WithOthers(others_bytes);
    Fail({.bytes = bytes}, &occupancy);
  }
  void FailTensor(uint64_t bytes) { Fail({.bytes = bytes, .allocator = v1::ALLOCATOR_FRAMEWORK}); }

  v1::Finding Found(const std::string& ids = "out_of_memory") {
    const v1::Diagnosis diagnosis = Diagnose();
    EXPECT_EQ(FindingIdsOf(diagnosis), ids);
    for (const v1::Finding& finding : diagnosis.findings()) {
      if (finding.id() != "out_of_memory") continue;
      EXPECT_TRUE(diagnosis.verdict().starts_with(finding.title() + "."));
      return finding;
    }
    return {};
  }
};

TEST_F(OutOfMemory, IsFoundWithoutGpuWorkAndNamesTheHolders) {
  InRange("weights", [&] {
    for (int i = 0; i < 6; ++i) Malloc(10 * kGib);
  });
  InRange("cache", [&] { Malloc(15 * kGib); });
  InRange("batch", [&] { FailBeside(0, 8 * kGib); });
  const v1::Finding finding = Found();
  EXPECT_EQ(finding.title(), "The GPU ran out of memory when asked for 8.00 GiB");
  EXPECT_TRUE(Mentions(finding.evidence(), "8.00 GiB by cudaMalloc in 'batch' failed"));
  EXPECT_TRUE(
      Mentions(finding.evidence(), "60.0 GiB in 'weights' (6 pieces); 15.0 GiB in 'cache'"));
  EXPECT_TRUE(Mentions(finding.evidence(), "No other process held any"));
  EXPECT_TRUE(Mentions(finding.advice(), "needs more at once than the GPU has"));
  EXPECT_EQ(finding.figures().at("alive_bytes"), 75 * kGib);
}

TEST_F(OutOfMemory, LeadsTheVerdictThoughItSavesLeast) {
  WorkingSteps(10, [&](int) { Compute(50 * kMillisecond); });
  FailBeside(40 * kGib, 100 * kGib);
  EXPECT_TRUE(Mentions(Found("cpu_starved sync_gap out_of_memory").title(), "more than it has"));
}

TEST_F(OutOfMemory, IsAllThatIsSaidOfAProgramThatDiedInItsStartUp) {
  Launch("first", kMillisecond);
  Compute(kSecond);
  Launch("second", kMillisecond);
  FailBeside(0, 100 * kGib);
  const v1::Diagnosis diagnosis = Diagnose();
  ASSERT_EQ(FindingIdsOf(diagnosis), "out_of_memory");
  EXPECT_EQ(diagnosis.verdict(), diagnosis.findings(0).title() + ".");
}

TEST_F(OutOfMemory, LeavesTheRestOfTheDiagnosisToAProgramThatWentOn) {
  Launch("first", kMillisecond);
  FailBeside(0, 100 * kGib);
  Compute(kSecond);
  Launch("second", kMillisecond);
  const v1::Diagnosis diagnosis = Diagnose();
  EXPECT_EQ(FindingIdsOf(diagnosis), "cpu_starved out_of_memory");
  EXPECT_TRUE(Mentions(diagnosis.verdict(), "The GPU computes for"));
}

TEST_F(OutOfMemory, BlamesOtherProcessesThatHoldMuch) {
  Malloc(30 * kGib);
  FailBeside(45 * kGib, 10 * kGib);
  const v1::Finding finding = Found();
  EXPECT_TRUE(Mentions(finding.evidence(), "45.0 GiB in pid 77 (jupyter)"));
  EXPECT_TRUE(finding.advice().starts_with("End the other processes"));
}

TEST_F(OutOfMemory, DoesNotBlameOtherProcessesThatHoldLittle) {
  Malloc(79 * kGib);
  FailBeside(kGib, kMib);
  EXPECT_TRUE(Found().advice().starts_with("The program needs more"));
}

TEST_F(OutOfMemory, SuspectsALimitIfTheGpuHadRoom) {
  Malloc(10 * kGib);
  FailBeside(0, kGib);
  EXPECT_TRUE(Mentions(Found().advice(), "look for a limit"));
}

TEST_F(OutOfMemory, TellsAFragmentedCache) {
  Tensor(60 * kGib);
  Reserve(v1::ALLOCATOR_FRAMEWORK, 79 * kGib, 60 * kGib);
  FailTensor(4 * kGib);
  const v1::Finding finding = Found();
  EXPECT_TRUE(Mentions(finding.evidence(), "allocated 60.0 GiB and reserved 79.0 GiB"));
  EXPECT_TRUE(Mentions(finding.pytorch_advice(), "expandable_segments:True"));
}

TEST_F(OutOfMemory, TellsAPoolThatKeepsWhatIsFreed) {
  Reserve(v1::ALLOCATOR_POOL, 78 * kGib);
  FailBeside(0, 4 * kGib);
  EXPECT_TRUE(Mentions(Found().cuda_advice(), "cudaMemPoolTrimTo"));
}

TEST_F(OutOfMemory, TellsTheGrowthThatLedToItThoughAllIsReleasedAfterwards) {
  std::vector<Block> kept;
  WorkingSteps(30, [&](int step) {
    if (step < 19) kept.push_back(Tensor(4 * kGib));
    if (step != 19) return;
    FailTensor(4 * kGib);
    for (const Block& block : kept) Release(block);
  });
  EXPECT_TRUE(Found("out_of_memory memory_growth").title().ends_with("growing by 4.00 GiB a step"));
}

TEST_F(OutOfMemory, OfPinnedMemoryIsTheHosts) {
  Fail({.bytes = 100 * kGib, .kind = v1::MEMORY_KIND_PINNED});
  const v1::Finding finding = Found();
  EXPECT_EQ(finding.title(), "The host ran out of pinned memory when asked for 100 GiB");
  EXPECT_TRUE(finding.advice().starts_with("Pin less"));
}

TEST_F(OutOfMemory, IsOnlyANoteIfARetrySucceeds) {
  const Block cached = Malloc(70 * kGib);
  FailBeside(0, 20 * kGib);
  Release(cached);
  Malloc(20 * kGib);
  WorkingSteps(10, [](int) {});
  const v1::Diagnosis diagnosis = Diagnose();
  EXPECT_EQ(FindingIdsOf(diagnosis), "");
  EXPECT_TRUE(Mentions(Join(diagnosis.notes(), " "), "1 allocation failed at first"));
}

}  // namespace
}  // namespace warpline::server
