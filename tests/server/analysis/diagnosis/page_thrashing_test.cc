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

TEST_F(PageThrashing, CountsTheTimeToMapLargeMigrations) {
  const Block block = Managed();
  Steps(kSteps, [&](int) {
    FaultInKernel(block, 100 * kMicrosecond);
    Synchronize();
    for (uint64_t at = block.address; at < block.address + block.bytes; at += kMib) {
      Fault(true, at, {now_ns(), now_ns()});
      Migrate(v1::COPY_DIRECTION_DEVICE_TO_HOST, v1::MIGRATION_CAUSE_SPECULATION, at, kMib,
              {now_ns() + 30 * kMicrosecond, now_ns() + 50 * kMicrosecond});
      Compute(at + kMib < block.address + block.bytes ? 250 * kMicrosecond : 50 * kMicrosecond);
    }
  });
  EXPECT_EQ(FindingIdsOf(Diagnose()), "page_thrashing");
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
