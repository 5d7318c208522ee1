#include "server/analysis/memory/ledger.h"

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "server/analysis/summary.h"
#include "tests/support/allocating_process.h"
#include "tests/support/memory_events_report.h"

namespace warpline::server::memory {
namespace {

constexpr int64_t kLedgerSecond = 1'000'000'000;

class LedgerTest : public testing::Test {
 protected:
  explicit LedgerTest(bool traced_memory = true) : report_(OriginOf(traced_memory)) {}

  const Ledger& Load(int64_t end_ns = 1000) {
    trace_ = report_.FinishAndLoad(end_ns);
    return ledger_.emplace(trace_);
  }
  const Space& LoadOnlySpace(int64_t end_ns = 1000) {
    const Ledger& ledger = Load(end_ns);
    EXPECT_EQ(ledger.spaces().size(), 1);
    return ledger.spaces().at(0);
  }

  TestReport report_;
  AllocatingProcess process_{&report_.writer(), 7};
  Trace trace_;

 private:
  static v1::Origin OriginOf(bool traced_memory) {
    v1::Origin origin;
    origin.set_traced_memory(traced_memory);
    return origin;
  }

  std::optional<Ledger> ledger_;
};

TEST_F(LedgerTest, PairsAReusedAddressAndAReleaseWithoutASize) {
  process_.Allocate({10, 100, 0xa});
  process_.Release({20, 0, 0xa});
  process_.Allocate({30, 70, 0xa});
  process_.Allocate({40, 30, 0xb});
  const Space& space = LoadOnlySpace();
  EXPECT_EQ(space.title, "GPU 0 memory");
  ASSERT_EQ(space.allocations.size(), 3);
  EXPECT_EQ(space.allocations[0].end_ns, 20);
  EXPECT_TRUE(space.allocations[1].was_never_freed());
  EXPECT_EQ(space.peak().bytes, 100);
  EXPECT_EQ(space.peak().time_ns, 10);
  EXPECT_EQ(space.LevelAt(9).bytes, 0);
  EXPECT_EQ(space.LevelAt(20).bytes, 0);
  EXPECT_EQ(space.LevelAt(39).bytes, 70);
  EXPECT_FALSE(space.peak_reserved_bytes);
}

TEST_F(LedgerTest, APeakWithinOneTimestampCounts) {
  process_.Allocate({10, 100, 0xa});
  process_.Release({10, 100, 0xa});
  const Space& space = LoadOnlySpace();
  EXPECT_EQ(space.peak().bytes, 100);
  EXPECT_TRUE(space.allocations[0].IsAliveAt(space.peak_at));
  EXPECT_EQ(space.LevelAt(10).bytes, 0);
}

TEST_F(LedgerTest, EventsOfOneTimeOnTwoThreadsKeepTheirPairs) {
  process_.Tensors().Allocate({5, 1, 0xc, 0, 2});
  // Thread 2 has the first track, and needs thread 1 to go first both times.
  process_.Allocate({10, 100, 0xa, 0, 1});
  process_.Release({10, 100, 0xa, 0, 2});
  process_.Allocate({20, 50, 0xb, 0, 1});
  process_.Release({30, 50, 0xb, 0, 1});
  process_.Allocate({30, 60, 0xb, 0, 2});
  const Space& space = LoadOnlySpace();
  EXPECT_EQ(space.unpaired_count + space.earlier_bytes, 0);
  EXPECT_EQ(space.peak().bytes, 101);
  EXPECT_EQ(space.unreleased_bytes, 61);
}

TEST_F(LedgerTest, ALoneReleaseIsFromEarlierUnlessItsAddressWasUsedSince) {
  process_.Allocate({10, 5, 0xb});
  process_.Release({20, 100, 0xa});
  process_.Release({30, 900, 0xa});
  process_.Allocate({40, 7, 0xb});
  const Space& space = LoadOnlySpace();
  EXPECT_EQ(space.earlier_bytes, 100);
  EXPECT_EQ(space.LevelAt(0).bytes, 100);
  EXPECT_EQ(space.peak().bytes, 105);
  EXPECT_EQ(space.unpaired_count, 2);
  EXPECT_TRUE(space.allocations[0].release_is_lost);
  EXPECT_EQ(space.unreleased_bytes, 7);
}

TEST_F(LedgerTest, HandlesAndUnknownAddressesAreNoAddresses) {
  process_.Allocate({10, 1, 0xa});
  process_.Allocate(
      {.time_ns = 11, .bytes = 20, .address = 0xa, .allocator = v1::ALLOCATOR_VIRTUAL});
  process_.Allocate({12, 300, 0});
  process_.Allocate({13, 4000, 0});
  process_.Release({14, 300, 0});
  const Space& space = LoadOnlySpace();
  EXPECT_EQ(space.peak().bytes, 4321);
  EXPECT_EQ(space.unreleased_bytes, 4021);
}

TEST_F(LedgerTest, APoolsReserveCountsBesidePlainMemory) {
  const auto pooled = [](int64_t time_ns, uint64_t bytes) -> AllocatingProcess::Event {
    return {.time_ns = time_ns, .bytes = bytes, .address = 0xb, .allocator = v1::ALLOCATOR_POOL};
  };
  process_.Allocate({10, 100, 0xa});
  process_.Allocate(pooled(20, 30));
  process_.Reserve(pooled(21, 64));
  process_.Release(pooled(30, 30));
  process_.Reserve(pooled(40, 0));
  const Space& space = LoadOnlySpace();
  EXPECT_EQ(space.peak().bytes, 130);
  EXPECT_EQ(space.peak_reserved_bytes, 164);
  EXPECT_EQ(space.LevelAt(20).reserved_bytes, 130);
  EXPECT_EQ(space.LevelAt(30).reserved_bytes, 164);
  EXPECT_EQ(space.LevelAt(40).reserved_bytes, 100);
}

TEST_F(LedgerTest, AFrameworksOwnTotalIsTheLevel) {
  process_.Tensors().Release({10, 200, 0xa});
  process_.Reserve({10, 2000, 300});
  process_.Allocate({20, 400, 0xb});
  // The release of 0xb was lost, so a running sum would reach 1150.
  process_.Allocate({30, 450, 0xc});
  process_.Reserve({30, 3000, 750});
  process_.Allocate({40, 10, 0xb});
  process_.Release({50, 300, 0xd});
  const Space& space = LoadOnlySpace();
  EXPECT_EQ(space.earlier_bytes, 500);
  EXPECT_EQ(space.peak().bytes, 760);
  EXPECT_EQ(space.peak_reserved_bytes, 3000);
  EXPECT_EQ(space.levels.back().bytes, 460);
}

TEST_F(LedgerTest, AProcessStaysUntilItsRecordedExit) {
  AllocatingProcess asleep(&report_.writer(), 8);
  AllocatingProcess next(&report_.writer(), 9);
  process_.Allocate({10, 100, 0xa});
  asleep.Allocate({10, 20, 0xa});
  process_.Exit(3 * kLedgerSecond);
  next.Allocate({4 * kLedgerSecond, 90, 0xa});
  next.Exit(5 * kLedgerSecond);
  asleep.Exit(9 * kLedgerSecond - 1);
  const Space& space = LoadOnlySpace(9 * kLedgerSecond);
  EXPECT_EQ(space.LevelAt(3 * kLedgerSecond - 1).bytes, 120);
  EXPECT_EQ(space.LevelAt(3 * kLedgerSecond).bytes, 20);
  EXPECT_EQ(space.LevelAt(4 * kLedgerSecond).bytes, 110);
  EXPECT_EQ(space.levels.back().bytes, 20);
  EXPECT_EQ(space.unreleased_bytes, 210);
  EXPECT_TRUE(space.silent_processes.empty());
}

TEST_F(LedgerTest, OnlyTheExitOfAnUnseenProcessIsGuessed) {
  AllocatingProcess unseen(&report_.writer(), 8);
  AllocatingProcess next(&report_.writer(), 9);
  process_.Allocate({10, 100, 0xa});
  unseen.Allocate({10, 20, 0xa});
  next.Allocate({500, 3, 0xa});
  unseen.Exit(1000, kUnseenProcessExit);
  const Space& space = LoadOnlySpace();
  EXPECT_EQ(space.LevelAt(500).bytes, 103);
  EXPECT_EQ(space.silent_processes, std::vector<uint32_t>{1});
}

TEST_F(LedgerTest, AManagedVariableThatIsReportedTwiceCountsOnce) {
  process_.Allocate({.time_ns = 10, .bytes = 40, .address = 0xa, .kind = v1::MEMORY_KIND_MANAGED});
  process_.Allocate(
      {.time_ns = 20, .bytes = 40, .address = 0xa, .kind = v1::MEMORY_KIND_MANAGED_STATIC});
  const Space& space = LoadOnlySpace();
  ASSERT_EQ(space.allocations.size(), 1);
  EXPECT_TRUE(space.allocations[0].is_static);
  EXPECT_EQ(space.allocations[0].made_ns(), 10);
  EXPECT_EQ(space.peak().bytes, 40);
  EXPECT_EQ(space.unpaired_count, 0);
}

TEST_F(LedgerTest, APoolsBlockGoesBackToItWhicheverCallFreesIt) {
  process_.Reserve({.time_ns = 10, .bytes = 64, .allocator = v1::ALLOCATOR_POOL});
  process_.Allocate({.time_ns = 20, .bytes = 30, .address = 0xb, .allocator = v1::ALLOCATOR_POOL});
  process_.Release({30, 30, 0xb});
  EXPECT_EQ(LoadOnlySpace().LevelAt(30).reserved_bytes, 64);
}

TEST_F(LedgerTest, AModuleThatLoadsBeforeARetryDoesNotHideIt) {
  process_.Fail({10, 600});
  process_.Allocate(
      {.time_ns = 11, .bytes = 8, .address = 8, .kind = v1::MEMORY_KIND_DEVICE_STATIC});
  process_.Allocate({12, 600, 0xa});
  EXPECT_TRUE(Load().failures().at(0).recovered);
}

TEST_F(LedgerTest, ImpossibleSizesAreCountedAndNeverOverflow) {
  constexpr uint64_t kPebibyte = uint64_t{1} << 50;
  process_.Allocate({1, UINT64_MAX, 0x1});
  process_.Release({2, UINT64_MAX, 0x2});
  process_.Reserve({3, UINT64_MAX, UINT64_MAX});
  for (uint64_t i = 0; i < 2100; ++i) process_.Allocate({10, kPebibyte, 0x10 + i});
  const Space& space = LoadOnlySpace();
  EXPECT_EQ(space.peak().bytes, 2048 * kPebibyte);
  EXPECT_EQ(space.oversized_count, 3 + 52);
}

TEST_F(LedgerTest, TheDriversFailuresBeforeATensorsAreThatOne) {
  v1::GpuOccupancy occupancy;
  occupancy.set_total_bytes(77);
  process_.Allocate({5, 500, 0xa});
  // The cache is emptied, and the second try works.
  process_.Fail({10, 600});
  process_.Release({11, 500, 0xa});
  process_.Allocate({12, 600, 0xa});
  process_.Tensors().Allocate({13, 590, 0xa});
  process_.Tensors(false).Fail({20, 900});
  process_.Fail({21, 900}, &occupancy);
  process_.Tensors().Fail({22, 890});
  process_.Tensors(false).Allocate({30, 1, 0xb});
  const std::vector<Failure>& failures = Load().failures();
  ASSERT_EQ(failures.size(), 2);
  EXPECT_EQ(std::tuple(failures[0].bytes, failures[0].space, failures[0].recovered),
            std::tuple(600, 0, true));
  EXPECT_EQ(std::tuple(failures[1].bytes, failures[1].space, failures[1].recovered),
            std::tuple(890, 1, false));
  ASSERT_NE(failures[1].occupancy, nullptr);
  EXPECT_EQ(failures[1].occupancy->total_bytes(), 77);
}

TEST_F(LedgerTest, GettingLessOrMuchLaterIsNoRecovery) {
  process_.Fail({10, 600});
  process_.Allocate({11, 300, 0xa});
  process_.Fail({12, 600});
  process_.Allocate({60 * kLedgerSecond, 600, 0xb});
  const std::vector<Failure>& failures = Load().failures();
  ASSERT_EQ(failures.size(), 2);
  EXPECT_FALSE(failures[0].recovered || failures[1].recovered);
}

class PlainLedgerTest : public LedgerTest {
 protected:
  PlainLedgerTest() : LedgerTest(false) {}
};

TEST_F(PlainLedgerTest, ProcessesInTurnDoNotAddUpButThoseSideBySideDo) {
  AllocatingProcess beside(&report_.writer(), 8);
  AllocatingProcess next(&report_.writer(), 9);
  beside.Call({5}, "cudaSetDevice", 0);
  process_.Allocate({10, 100, 0xa});
  beside.Allocate({20, 20, 0xa});
  next.Allocate({500, 110, 0xa});
  const Space& space = LoadOnlySpace();
  EXPECT_EQ(space.peak().bytes, 120);
  EXPECT_EQ(space.levels.back().bytes, 110);
  EXPECT_EQ(space.unreleased_bytes, 230);
  EXPECT_TRUE(space.allocations[0].was_never_freed());
  EXPECT_EQ(space.allocations[0].end_ns, 500);
}

TEST_F(PlainLedgerTest, ASilentProcessHasEndedUnlessTheHostSawIt) {
  AllocatingProcess ended(&report_.writer(), 8);
  AllocatingProcess asleep(&report_.writer(), 9);
  process_.Call({1}, "cudaSetDevice", 0);
  asleep.Call({1}, "cudaSetDevice", 0);
  ended.Allocate({10, 100, 0xa});
  asleep.Allocate({10, 20, 0xa});
  process_.Allocate({5 * kLedgerSecond, 3, 0xa});
  v1::GpuOccupancy occupancy;
  occupancy.add_holders()->set_pid(9);
  occupancy.mutable_holders(0)->set_in_run(true);
  process_.Fail({6 * kLedgerSecond, 999}, &occupancy);
  const Space& space = LoadOnlySpace(7 * kLedgerSecond);
  EXPECT_EQ(space.LevelAt(6 * kLedgerSecond).bytes, 23);
  EXPECT_EQ(space.silent_processes, std::vector<uint32_t>{1});
}

TEST_F(PlainLedgerTest, CallsThatRanOutOfMemoryAreFailures) {
  process_.Allocate({5, 500, 0xa});
  process_.Call({11}, "cuMemAlloc", 2, process_.Call({10}, "cudaMalloc", 2));
  process_.Release({12, 500, 0xa});
  process_.Allocate({13, 600, 0xa});
  process_.Call({20}, "cudaHostAlloc", 2);
  process_.Call({21}, "cudaMalloc", 2);
  process_.Allocate({22, 1, 0xb});
  process_.Call({30}, "cudaMalloc", 1);
  process_.Call({31}, "cudaFreeAsync", 2);
  process_.Call({32}, "cudaLaunchKernel", 2);
  process_.Call({33}, "vkAllocateMemory", 2);
  const Ledger& ledger = Load();
  std::vector<std::tuple<int64_t, std::string, uint64_t, bool>> seen;
  for (const Failure& one : ledger.failures()) {
    seen.emplace_back(one.slice->start_ns, ledger.spaces()[one.space].title, one.bytes,
                      one.recovered);
  }
  EXPECT_EQ(seen, (decltype(seen){{10, "GPU 0 memory", 0, true},
                                  {20, "Pinned memory", 0, false},
                                  {21, "GPU 0 memory", 0, false}}));
}

TEST_F(LedgerTest, AFailedCallCountsOnceWhetherOrNotItsSizeWasRecorded) {
  process_.Fail({10, 500});
  process_.Call({20}, "cudaMalloc", 2);
  const Ledger& ledger = Load();
  ASSERT_EQ(ledger.failures().size(), 2);
  EXPECT_EQ(ledger.failures()[0].bytes, 500);
  EXPECT_EQ(ledger.failures()[1].bytes, 0);
}

TEST(MemorySummaryTest, KeepsTheClassesApart) {
  const v1::Summary summary = Summarize(MemoryEventsReport().FinishAndLoad(1000));
  EXPECT_TRUE(summary.has_memory());
  EXPECT_EQ(summary.peak_memory_bytes(), 4300);
  EXPECT_EQ(summary.peak_tensor_bytes(), 1700);
  EXPECT_EQ(summary.failed_allocation_count(), 1);
  EXPECT_EQ(summary.migrated_bytes(), 4096 + 8192 + 4096 + 2048);
  EXPECT_FALSE(Summarize(TestReport().FinishAndLoad()).has_memory());
}

}  // namespace
}  // namespace warpline::server::memory
