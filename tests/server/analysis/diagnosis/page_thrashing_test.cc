#include <map>
#include <string>

#include "server/analysis/diagnosis/idle_gaps.h"
#include "server/analysis/usage.h"
#include "tests/support/simulated_memory.h"

namespace warpline::server {
namespace {

class PageThrashing : public testing::Test, public SimulatedMemory {
 protected:
  static constexpr int kSteps = 20;
  // To move the buffer one way.
  static constexpr int64_t kOneWayNs = 32 * kFaultNs;

  Block Managed() {
    Block block;
    InRange("setup", [&] { block = Malloc(8 * kMib, v1::MEMORY_KIND_MANAGED); });
    return block;
  }
  void PingPong(int64_t kernel_ns, int64_t host_ns) {
    const Block block = Managed();
    Steps(kSteps, [&](int step) {
      if (step > 0) FaultOnHost(block);
      Compute(host_ns);
      FaultInKernel(block, kernel_ns);
      Synchronize();
    });
  }
};

TEST_F(PageThrashing, TakesAllTheBlameForAPingPongAndNamesTheAllocation) {
  PingPong(200 * kMicrosecond, 0);
  const v1::Diagnosis diagnosis = Diagnose();
  ASSERT_EQ(FindingIdsOf(diagnosis), "page_thrashing");
  const v1::Finding& finding = diagnosis.findings(0);
  EXPECT_NEAR(finding.estimated_saving_ns(), kOneWayNs * 2 * (kSteps - 1), kOneWayNs * 0.5);
  EXPECT_EQ(finding.figures().at("returned_bytes"), kMib * 16 * (kSteps - 1));
  EXPECT_TRUE(
      Mentions(finding.evidence(), "8.00 MiB at 0x40000000, allocated by cudaMalloc in 'setup'"));
  EXPECT_TRUE(Mentions(diagnosis.verdict(), "back and forth"));
  EXPECT_EQ(diagnosis.gpus(0).idle(0).cause(), v1::IDLE_CAUSE_BLOCKED);
  EXPECT_EQ(diagnosis.gpus(0).idle(0).name(), "page faults");
  EXPECT_EQ(TitleOfFinding(finding.id()), "Managed memory moves back and forth");
}

TEST_F(PageThrashing, LeavesTheHostItsOwnWork) {
  PingPong(100 * kMicrosecond, kMillisecond);
  const v1::Diagnosis diagnosis = Diagnose();
  ASSERT_EQ(FindingIdsOf(diagnosis), "page_thrashing cpu_starved");
  const v1::Finding& starved = diagnosis.findings(1);
  EXPECT_NEAR(starved.estimated_saving_ns(), kSteps * kMillisecond, kMillisecond);
  EXPECT_NEAR(starved.figures().at("idle_ns"), kSteps * kMillisecond, kMillisecond);
}

TEST_F(PageThrashing, IsToldFromTheHostsOwnWorkInTheTimelinesIdleRow) {
  PingPong(100 * kMicrosecond, kMillisecond);
  std::map<std::string, int64_t> idle_ns;
  ForEachIdleGap(Finish(), [&](uint32_t, const TimeWindow& time, auto, std::string_view name) {
    idle_ns[std::string(name)] += time.length_ns();
  });
  EXPECT_NEAR(idle_ns["page faults"], (kSteps - 1) * kOneWayNs, kOneWayNs * 0.5);
  EXPECT_NEAR(idle_ns["step"], (kSteps - 1) * kMillisecond, kMillisecond);
}

// No fault follows a step's second, so the first must tell how long that takes.
TEST_F(PageThrashing, CountsTheMappingOfPagesAsPartOfTheirFault) {
  constexpr int64_t kWholeFaultNs = 300 * kMicrosecond;
  const Block block = Malloc(2 * kMib, v1::MEMORY_KIND_MANAGED);
  Steps(kSteps, [&](int) {
    FaultInKernel(block, 200 * kMicrosecond);
    Synchronize();
    for (const uint64_t address : {block.address, block.address + kMib}) {
      Fault(true, address, {now_ns(), now_ns()});
      Migrate(v1::COPY_DIRECTION_DEVICE_TO_HOST, v1::MIGRATION_CAUSE_FAULT, address, kMib,
              {now_ns() + 30 * kMicrosecond, now_ns() + 50 * kMicrosecond});
      Compute(kWholeFaultNs);
    }
  });
  const v1::Diagnosis diagnosis = Diagnose();
  ASSERT_EQ(FindingIdsOf(diagnosis), "page_thrashing");
  EXPECT_NEAR(diagnosis.findings(0).figures().at("host_ns"), kWholeFaultNs * 2 * (kSteps - 1),
              2 * kWholeFaultNs);
}

TEST_F(PageThrashing, IsNoFindingIfItCostsLittle) {
  PingPong(kSecond, 0);
  EXPECT_EQ(FindingIdsOf(Diagnose()), "");
}

TEST_F(PageThrashing, IsNotAFirstTouchAndOneReadBack) {
  const Block block = Managed();
  FaultInKernel(block, kMicrosecond);
  Synchronize();
  FaultOnHost(block);
  Launch("last", kMicrosecond);
  const v1::Diagnosis diagnosis = Diagnose();
  EXPECT_EQ(FindingIdsOf(diagnosis), "");
  EXPECT_TRUE(Mentions(Join(diagnosis.notes(), " "), "Page faults of managed memory took"));
}

TEST_F(PageThrashing, IsNotNewMemoryAtTheSameAddress) {
  const Block block = Managed();
  Steps(kSteps, [&](int) {
    Release(block);
    Make(block);
    FaultInKernel(block, 200 * kMicrosecond);
    Synchronize();
    FaultOnHost(block);
  });
  EXPECT_EQ(FindingIdsOf(Diagnose()), "");
}

TEST_F(PageThrashing, IsNotAPrefetch) {
  const Block block = Managed();
  Steps(kSteps, [&](int) {
    Launch("work", 2 * kMillisecond);
    for (const auto way : {v1::COPY_DIRECTION_HOST_TO_DEVICE, v1::COPY_DIRECTION_DEVICE_TO_HOST}) {
      Migrate(way, v1::MIGRATION_CAUSE_USER, block.address, block.bytes,
              {now_ns(), now_ns() + kMillisecond});
      Compute(kMillisecond);
    }
    Synchronize();
  });
  EXPECT_EQ(FindingIdsOf(Diagnose()), "");
}

TEST_F(PageThrashing, IsFoundInsideKernelsOnAGpuThatIsNeverIdle) {
  const Block block = Managed();
  Steps(kSteps, [&](int) {
    FaultInKernel(block, kOneWayNs);
    Migrate(v1::COPY_DIRECTION_DEVICE_TO_HOST, v1::MIGRATION_CAUSE_EVICTION, block.address,
            block.bytes, {gpu_done_ns() - kMicrosecond, gpu_done_ns()});
  });
  const v1::Diagnosis diagnosis = Diagnose();
  ASSERT_EQ(FindingIdsOf(diagnosis), "page_thrashing");
  EXPECT_TRUE(Mentions(diagnosis.findings(0).title(), "evicted"));
  EXPECT_NEAR(diagnosis.findings(0).estimated_saving_percent(), 48, 2);
}

TEST_F(PageThrashing, SavesNothingWhileTheGpuHasOtherWork) {
  const Block block = Managed();
  Steps(kSteps, [&](int) {
    Launch("work", 3 * kOneWayNs);
    FaultOnHost(block);
    Migrate(v1::COPY_DIRECTION_HOST_TO_DEVICE, v1::MIGRATION_CAUSE_USER, block.address, block.bytes,
            {now_ns(), now_ns() + kMicrosecond});
    Synchronize();
  });
  EXPECT_EQ(FindingIdsOf(Diagnose()), "");
}

}  // namespace
}  // namespace warpline::server
