#include <gtest/gtest.h>
#include <unistd.h>

#include <memory>
#include <utility>
#include <vector>

#include "agent/memory/failure_recorder.h"
#include "agent/memory/virtual_blocks.h"
#include "agent/run/process_recorder.h"
#include "common/report/process_exit.h"
#include "tests/support/test_report.h"
#include "tests/support/wire_records.h"

namespace warpline::agent {
namespace {

using enum wire::VirtualStep;

// The sizes of the blocks that the step releases.
std::vector<uint64_t> ReleasedBy(VirtualBlocks* blocks, const wire::VirtualMemory& step) {
  std::vector<uint64_t> sizes;
  for (const VirtualBlocks::Block& block : blocks->Apply(step).released)
    sizes.push_back(block.bytes);
  return sizes;
}

TEST(VirtualBlocks, ABlockOutlivesEachHandleAndMapping) {
  VirtualBlocks blocks;
  EXPECT_EQ(blocks.Apply({.step = kCreate, .handle = 1, .bytes = 10}).made.size(), 1U);
  for (const wire::VirtualMemory& step :
       std::vector<wire::VirtualMemory>{{.step = kMap, .handle = 1, .address = 100, .bytes = 10},
                                        {.step = kMap, .handle = 1, .address = 200, .bytes = 10},
                                        {.step = kRetain, .handle = 1},
                                        {.step = kRelease, .handle = 1},
                                        {.step = kUnmap, .address = 100, .bytes = 100},
                                        {.step = kUnmap, .address = 200, .bytes = 10}}) {
    EXPECT_TRUE(ReleasedBy(&blocks, step).empty());
  }
  EXPECT_EQ(ReleasedBy(&blocks, {.step = kRelease, .handle = 1}), std::vector<uint64_t>{10});
}

TEST(VirtualBlocks, OneUnmapReleasesSeveralBlocksThatSharedAHandlesValue) {
  VirtualBlocks blocks;
  for (const uint64_t bytes : {10, 20, 30}) {
    blocks.Apply({.step = kCreate, .handle = 1, .bytes = bytes});
    blocks.Apply({.step = kMap, .handle = 1, .address = 10 * bytes, .bytes = bytes});
    blocks.Apply({.step = kRelease, .handle = 1});
  }
  EXPECT_EQ(ReleasedBy(&blocks, {.step = kUnmap, .address = 100, .bytes = 200}),
            (std::vector<uint64_t>{10, 20}));
}

TEST(VirtualBlocks, AnImportedHandleIsNotCounted) {
  VirtualBlocks blocks;
  EXPECT_TRUE(blocks.Apply({.step = kMap, .handle = 9, .address = 100, .bytes = 10}).made.empty());
  EXPECT_TRUE(ReleasedBy(&blocks, {.step = kRelease, .handle = 9}).empty());
  EXPECT_TRUE(ReleasedBy(&blocks, {.step = kUnmap, .address = 0, .bytes = UINT64_MAX}).empty());
}

TEST(VirtualBlocks, OnlyARecordFromTheTimeOfAMappingRepeatsIt) {
  VirtualBlocks blocks;
  blocks.Apply({.step = kMap, .time_ns = 20, .handle = 9, .address = 100, .bytes = 10});
  blocks.Apply({.step = kUnmap, .time_ns = 30, .address = 100, .bytes = 10});
  for (const int64_t time_ns : {15, 25, 35}) {
    EXPECT_EQ(blocks.Repeats({.address = 105}, time_ns), time_ns == 25);
    EXPECT_EQ(blocks.Repeats({.is_release = 1, .address = 105}, time_ns + 6), time_ns == 25);
  }
  EXPECT_FALSE(blocks.Repeats({.address = 110}, 25));
}

TEST(VirtualBlocks, AnAddressesNextOwnerIsReleasedThoughTheMappingNeverWas) {
  VirtualBlocks blocks;
  blocks.Apply({.step = kMap, .time_ns = 20, .handle = 9, .address = 100, .bytes = 10});
  blocks.Apply({.step = kUnmap, .time_ns = 30, .address = 100, .bytes = 10});
  EXPECT_TRUE(blocks.Repeats({.address = 100}, 25));
  EXPECT_FALSE(blocks.Repeats({.address = 100}, 40));
  EXPECT_FALSE(blocks.Repeats({.is_release = 1, .address = 100}, 50));
}

// Of 80 GiB, with holders as pairs of a pid and GiB.
v1::GpuOccupancy DriversReading(uint64_t free, const std::map<int, uint64_t>& holders) {
  v1::GpuOccupancy reading;
  reading.set_total_bytes(uint64_t{80} << 30);
  reading.set_free_bytes(free << 30);
  for (const auto& [pid, held] : holders) {
    reading.add_holders()->set_pid(pid);
    reading.mutable_holders()->rbegin()->set_bytes(held << 30);
  }
  return reading;
}

TEST(Occupancy, AProcessThatHasEndedLeavesOnlyOthers) {
  const v1::GpuOccupancy seen = OccupancyFor(DriversReading(50, {{7, 20}}), 5, false, true);
  EXPECT_EQ(seen.others_bytes() >> 30, 30U);
  EXPECT_FALSE(seen.has_own_bytes() || seen.has_free_bytes());
}

TEST(Occupancy, AProcessThatIsEndingIsNotTakenForAnother) {
  const v1::GpuOccupancy seen = OccupancyFor(DriversReading(1, {{7, 20}}), 5, true, false);
  EXPECT_EQ(seen.others_bytes() >> 30, 20U);
  EXPECT_FALSE(seen.has_own_bytes() || seen.has_free_bytes());
}

TEST(Occupancy, AnotherNamespacesPidsBlameNobody) {
  const v1::GpuOccupancy seen =
      OccupancyFor(DriversReading(1, {{7, 20}, {8, 59}}), 5, false, false);
  EXPECT_FALSE(seen.has_own_bytes() || seen.has_others_bytes());
  EXPECT_EQ(seen.free_bytes() >> 30, 1U);
  ASSERT_EQ(seen.holders_size(), 2);
  EXPECT_EQ(seen.holders(0).pid(), 8);
}

TEST(Occupancy, HoldersPastTheListStillCount) {
  std::map<int, uint64_t> holders;
  for (int pid = 1; pid <= 40; ++pid) holders[pid] = 2;
  const v1::GpuOccupancy seen = OccupancyFor(DriversReading(0, holders), 5, true, false);
  EXPECT_EQ(seen.holders_size(), 16);
  EXPECT_EQ(seen.others_bytes() >> 30, 78U);
}

// Times and values.
using ExitMarks = std::vector<std::pair<int64_t, uint64_t>>;

// Of a process whose capture stops at 500 ns.
ExitMarks ExitMarksOf(pid_t pid, int64_t time_ns, bool is_gone, bool allocates = true) {
  TestReport report;
  const v1::HostInfo host;
  std::unique_ptr<CollectorMemory> memory = Must(CollectorMemory::Create({}, wire::kNever));
  wire::SharedMemory* shared = &memory->shared();
  ProcessRecorder process(&report.writer(), std::move(memory), pid,
                          ProcStat::Read(getpid()).value_or(ProcStat()), {.stop_ns = 500}, &host);
  if (allocates) PublishBlock(shared, WireBytes(wire::Tensor{.time_ns = 10, .bytes = 1}));
  process.Finish(time_ns);
  process.RecordExit(time_ns, is_gone);
  const server::Trace trace = report.FinishAndLoad();
  ExitMarks marks;
  for (const server::Track& track : trace.tracks) {
    for (const Slice& slice : track.slices) {
      if (trace.NameOf(slice) == kProcessExitName) marks.emplace_back(slice.start_ns, slice.value);
    }
  }
  return marks;
}

TEST(ProcessExit, IsRecordedOfAProcessThatAllocatedAndWentDuringTheCapture) {
  EXPECT_EQ(ExitMarksOf(getpid(), 100, true), (ExitMarks{{100, 0}}));
  EXPECT_EQ(ExitMarksOf(getpid(), 100, false), ExitMarks());
  EXPECT_EQ(ExitMarksOf(getpid(), 900, true), ExitMarks());
  EXPECT_EQ(ExitMarksOf(getpid(), 100, true, /*allocates=*/false), ExitMarks());
}

TEST(ProcessExit, SaysThatAProcessWasOutOfSight) {
  EXPECT_EQ(ExitMarksOf(0, 900, false), (ExitMarks{{500, kUnseenProcessExit}}));
}

}  // namespace
}  // namespace warpline::agent
