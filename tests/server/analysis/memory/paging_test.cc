#include "server/analysis/memory/paging.h"

#include <algorithm>
#include <random>
#include <vector>

#include "server/analysis/memory/address_set.h"
#include "server/analysis/memory/overview.h"
#include "tests/support/simulated_memory.h"

namespace warpline::server::memory {
namespace {

class PagingAnalysis : public testing::Test, public SimulatedMemory {
 protected:
  static constexpr auto kToGpu = v1::COPY_DIRECTION_HOST_TO_DEVICE;
  static constexpr auto kToHost = v1::COPY_DIRECTION_DEVICE_TO_HOST;

  Block Managed(uint64_t bytes) { return Malloc(bytes, v1::MEMORY_KIND_MANAGED); }
  void Move(v1::CopyDirection direction, uint64_t address, uint64_t bytes,
            v1::MigrationCause cause = v1::MIGRATION_CAUSE_FAULT) {
    Migrate(direction, cause, address, bytes, {now_ns(), now_ns() + kMillisecond});
    Compute(kMillisecond);
  }
  v1::Paging Described(uint32_t limit = 0) {
    v1::GetMemoryRequest request;
    request.set_limit(limit);
    return Must(OverviewOfMemory(Finish(), request)).paging();
  }
};

TEST(AddressSet, AgreesWithAFlagForEachAddress) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    AddressSet set;
    std::vector<bool> flags(100);
    for (int i = 0; i < 12; ++i) {
      const int64_t first = random() % 80;
      const int64_t end = first + random() % 20;
      ASSERT_EQ(set.Add(first, end), std::count(flags.begin() + first, flags.begin() + end, true));
      std::fill(flags.begin() + first, flags.begin() + end, true);
      for (size_t at = 0; at < flags.size(); ++at) ASSERT_EQ(set.Holds(at), flags[at]);
    }
  }
}

TEST_F(PagingAnalysis, IsAbsentIfNothingMoved) {
  Managed(kMib);
  EXPECT_FALSE(Must(OverviewOfMemory(Finish(), {})).has_paging());
}

TEST_F(PagingAnalysis, AddsUpEachAllocationAndListsTheBusiestFirst) {
  const Block quiet = Managed(kMib);
  Block busy;
  InRange("setup", [&] { busy = Managed(4 * kMib); });
  Move(kToGpu, quiet.address, kMib, v1::MIGRATION_CAUSE_USER);
  Move(kToHost, quiet.address, kMib, v1::MIGRATION_CAUSE_USER);
  Move(kToGpu, quiet.address, kMib, v1::MIGRATION_CAUSE_USER);
  Move(kToHost, quiet.address, kMib / 2, v1::MIGRATION_CAUSE_EVICTION);
  FaultInKernel(busy, 0);
  Synchronize();
  FaultOnHost(busy);
  const v1::Paging paging = Described();

  ASSERT_EQ(paging.allocations_size(), 2);
  const v1::PagedAllocation& first = paging.allocations(0);
  EXPECT_EQ(first.site().name(), "setup");
  EXPECT_EQ(first.address(), busy.address);
  EXPECT_EQ(first.bytes(), 4 * kMib);
  EXPECT_EQ(first.figures().to_gpu_bytes(), 4 * kMib);
  EXPECT_EQ(first.figures().to_host_bytes(), 4 * kMib);
  EXPECT_EQ(first.figures().returned_bytes(), 4 * kMib);
  EXPECT_EQ(first.figures().gpu_faults(), 16U);
  EXPECT_EQ(first.figures().cpu_faults(), 16U);
  EXPECT_EQ(first.figures().gpu_fault_ns(), 16 * kFaultNs);
  EXPECT_EQ(first.figures().migration_ns(), 32 * kFaultNs / 3);
  const v1::PagingFigures& second = paging.allocations(1).figures();
  EXPECT_EQ(second.prefetched_bytes(), 3 * kMib);
  EXPECT_EQ(second.evicted_bytes(), kMib / 2);
  EXPECT_EQ(second.returned_bytes(), kMib / 2);
  EXPECT_EQ(paging.total().to_gpu_bytes(), 6 * kMib);
  EXPECT_EQ(paging.total().to_host_bytes(), 5 * kMib + kMib / 2);
}

TEST_F(PagingAnalysis, AnAddressThatIsGivenOutAgainHasNoPast) {
  const Block block = Managed(kMib);
  Move(kToGpu, block.address, kMib);
  Release(block);
  Compute(kMillisecond);
  Move(kToGpu, block.address, kKib);
  Make(block);
  Move(kToGpu, block.address, kMib / 2);
  const v1::Paging paging = Described();
  ASSERT_EQ(paging.allocations_size(), 3);
  EXPECT_EQ(paging.allocations(1).figures().to_gpu_bytes(), kMib / 2);
  EXPECT_GT(paging.allocations(1).made_ns(), paging.allocations(0).made_ns());
  EXPECT_EQ(paging.allocations(2).site().name(), "(no known allocation)");
  EXPECT_EQ(paging.total().returned_bytes(), 0U);
}

TEST_F(PagingAnalysis, AMigrationIsSplitAmongTheAllocationsThatItCovers) {
  Make({kGib + 512, 3 * kKib, v1::MEMORY_KIND_MANAGED});
  Make({kGib + 4 * kKib, 50 * kKib, v1::MEMORY_KIND_MANAGED});
  Move(kToGpu, kGib, 64 * kKib);
  const v1::Paging paging = Described(1);
  EXPECT_EQ(paging.allocation_count(), 2U);
  ASSERT_EQ(paging.allocations_size(), 1);
  EXPECT_EQ(paging.allocations(0).figures().to_gpu_bytes(), 60 * kKib);
  EXPECT_EQ(paging.total().to_gpu_bytes(), 64 * kKib);
  EXPECT_EQ(paging.total().migration_ns(), kMillisecond);
}

TEST_F(PagingAnalysis, AbsurdSizesStopTheSums) {
  Managed(kMib);
  for (int i = 0; i < 3; ++i) Move(kToGpu, 0, UINT64_MAX);
  Move(kToHost, UINT64_MAX - 1, UINT64_MAX);
  EXPECT_EQ(Described().total().to_gpu_bytes(), uint64_t{INT64_MAX});
}

}  // namespace
}  // namespace warpline::server::memory
