// Levels of memory, failed allocations and paging in the timeline.

#include <algorithm>
#include <map>

#include "common/text.h"
#include "server/analysis/memory/ledger.h"
#include "server/timeline/events/queries.h"
#include "tests/server/timeline/random_report.h"
#include "tests/support/memory_events_report.h"

namespace warpline::server {
namespace {

using BytesOverTime = std::vector<std::pair<int64_t, uint64_t>>;

BytesOverTime PointsOfRow(const TimelineIndex& index, uint32_t row) {
  BytesOverTime points;
  for (const Slice& point : SlicesOfLane(index.LaneAt(row, 0))) {
    points.emplace_back(point.start_ns, point.value);
  }
  return points;
}

// The rows of wholes against a ledger of the whole report.
void ExpectLevelsOfLedger(const TimelineIndex& index, const Trace& trace) {
  std::vector<BytesOverTime> expected;
  const auto add = [&](const memory::Space& space, uint64_t memory::Level::*bytes) {
    BytesOverTime points;
    for (const memory::Level& level : space.levels) {
      if (level.*bytes == (points.empty() ? 0 : points.back().second)) continue;
      points.emplace_back(level.time_ns - trace.origin.start_ns(), level.*bytes);
    }
    if (!points.empty()) expected.push_back(points);
  };
  const memory::Ledger ledger(trace);
  for (const memory::Space& space : ledger.spaces()) {
    add(space, &memory::Level::bytes);
    if (space.peak_reserved_bytes) add(space, &memory::Level::reserved_bytes);
  }
  std::vector<BytesOverTime> shown;
  for (const v1::TimelineRow& row : index.timeline().rows()) {
    if (row.unit() != v1::UNIT_BYTES || row.title().ends_with(')')) continue;
    shown.push_back(PointsOfRow(index, row.id()));
  }
  std::sort(expected.begin(), expected.end());
  std::sort(shown.begin(), shown.end());
  EXPECT_FALSE(shown.empty());
  EXPECT_TRUE(shown == expected);
}

class MemoryRows : public testing::Test {
 protected:
  void Index(const IndexOptions& options = {}) {
    trace_ = report_.FinishAndLoad();
    index_ = Must(IndexReportAt(report_.path(), options));
  }

  const v1::TimelineRow& Row(std::string_view title) const {
    const auto& rows = index_->timeline().rows();
    const auto found = std::ranges::find(rows, title, &v1::TimelineRow::title);
    if (found == rows.end()) throw std::runtime_error(Format("no row {}", title));
    return *found;
  }
  BytesOverTime Points(std::string_view title) const {
    return PointsOfRow(*index_, Row(title).id());
  }

  Texts Titles() const {
    Texts titles;
    for (const v1::TimelineRow& row : index_->timeline().rows()) {
      titles.push_back(index_->timeline().groups(static_cast<int>(row.group())).title() + "/" +
                       row.title());
    }
    return titles;
  }

  // Its properties, then its stack, its call and what encloses it.
  std::string Details(std::string_view row, uint32_t place, uint32_t lane = 0) const {
    v1::EventId id;
    id.set_row(Row(row).id());
    id.set_lane(lane);
    id.set_index(place);
    const v1::EventDetails details = Must(DescribeEvent(*index_, id));
    Texts parts;
    for (const v1::EventProperty& one : details.properties()) {
      if (one.title() == "Correlation id") continue;
      const v1::Cell& cell = one.value();
      const int64_t number = cell.integer() + static_cast<int64_t>(cell.real());
      parts.push_back(one.title() + "=" + (cell.has_text() ? cell.text() : std::to_string(number)));
    }
    for (const v1::NamedFrame& frame : details.stack()) parts.push_back("at " + frame.name());
    if (details.has_call()) parts.push_back("by " + details.call().label().name());
    for (const v1::Event& outer : details.enclosing())
      parts.push_back("in " + outer.label().name());
    return Join(parts, ", ");
  }

  MemoryEventsReport report_;
  Trace trace_;
  std::shared_ptr<const TimelineIndex> index_;
};

TEST_F(MemoryRows, EachClassHasItsOwnRowUnderTheGpu) {
  Index();
  EXPECT_EQ(Titles(),
            (Texts{"GPU 0/Stream 1", "GPU 0/GPU page faults", "GPU 0/CPU page faults",
                   "GPU 0/Migrations to GPU", "GPU 0/Migrations to host", "GPU 0/Prefetches",
                   "GPU 0/Failed allocations", "GPU 0/Allocated memory",
                   "GPU 0/Memory with pools' reserve", "GPU 0/Tensors allocated",
                   "GPU 0/Tensors reserved", "GPU 0/Managed memory", "GPU 0/Pinned host memory",
                   "Main thread/NVTX", "Main thread/API"}));
  EXPECT_EQ(Points("Allocated memory"), (BytesOverTime{{15, 4000}, {60, 4300}, {70, 4000}}));
  EXPECT_EQ(Points("Memory with pools' reserve"), (BytesOverTime{{15, 4000}, {60, 5024}}));
  EXPECT_EQ(Points("Tensors allocated"),
            (BytesOverTime{{0, 500}, {200, 1500}, {210, 1700}, {300, 700}}));
  EXPECT_EQ(Points("Tensors reserved").back(), (std::pair<int64_t, uint64_t>(200, 4000)));
  EXPECT_EQ(Points("Managed memory"), (BytesOverTime{{35, 16384}}));
  EXPECT_EQ(Points("Pinned host memory"), (BytesOverTime{{50, 64}}));
  EXPECT_EQ(Row("Tensors allocated").max_value(), 1700);
  EXPECT_TRUE(index_->timeline().notes().empty());
}

TEST_F(MemoryRows, ASharedGpuShowsItsWholeAndEachProcessUntilItEnds) {
  report_.Exit(2000);
  report_.AddProcess(20);
  report_.Driver(v1::SLICE_KIND_ALLOCATION, v1::MEMORY_KIND_DEVICE, {500, 0, 0, 7, 0x1000});
  report_.Driver(v1::SLICE_KIND_RELEASE, v1::MEMORY_KIND_DEVICE, {5'000'000'000, 0, 0, 7, 0x1000});
  Index();
  ExpectLevelsOfLedger(*index_, trace_);
  EXPECT_EQ(Points("Allocated memory")[3], (std::pair<int64_t, uint64_t>(500, 4007)));
  EXPECT_EQ(Points("Allocated memory").back().second, 0);
  EXPECT_EQ(Points("Allocated memory (pid 20)"), (BytesOverTime{{500, 7}, {5'000'000'000, 0}}));
  EXPECT_EQ(Points("Allocated memory (pid 7)").back(), (std::pair<int64_t, uint64_t>(2000, 0)));
  EXPECT_EQ(Row("Allocated memory (pid 7)").max_value(), 4300);
}

TEST_F(MemoryRows, AFailureSaysWhatWasAskedWhereAndWhoHeldTheGpu) {
  Index();
  const std::string held =
      "GPU memory=100000, Free=0, Other processes=90000, Held by pid 99 (hog)=90000";
  EXPECT_EQ(Details("Failed allocations", 0), "Size=50000, Memory=device, Process=pid 7, " + held +
                                                  ", at Grow, by cudaMalloc, in step");
  EXPECT_EQ(Details("Failed allocations", 1),
            "Size=49000, Memory=device, Allocator=framework, Process=pid 7, at backward, in step");
  EXPECT_TRUE(Mentions(Details("API", 2), "Size=50000, " + held));
  EXPECT_TRUE(Mentions(Details("API", 0), "Size=4000, Address=0x1000"));
}

TEST_F(MemoryRows, PagingSaysWhatMovedWhyAndInWhichAllocation) {
  Index();
  const std::string allocation = "Allocation=16.0 KiB at 0x7f0000000000, made at 35 ns";
  EXPECT_EQ(Details("Migrations to GPU", 0, 1),
            "Size=8192, Throughput=409600000000, Cause=speculation, Address=0x7f0000001000, " +
                allocation);
  EXPECT_EQ(Details("GPU page faults", 0),
            "Groups of faults=3, Address=0x7f0000000000, " + allocation);
  EXPECT_EQ(Details("Prefetches", 0),
            "Size=2048, Throughput=409600000000, Cause=prefetch, Address=0x7f0000004000");
}

TEST_F(MemoryRows, SearchesAndSelectionsFindFailuresAndPaging) {
  Index();
  v1::SearchEventsRequest search;
  search.set_text("allocation");
  const v1::SearchEventsResponse found = Must(SearchEvents(*index_, search));
  EXPECT_EQ(found.match_count(), 2);
  EXPECT_EQ(found.event().start_ns(), 705);
  v1::ListEventsRequest list;
  list.mutable_selection()->set_end_ns(1000);
  EXPECT_EQ(Must(ListEvents(*index_, list)).total(), 13);
  EXPECT_EQ(index_->timeline().event_count(), 13);
  std::map<std::string, int64_t> counts;
  const v1::Table sums = Must(SummarizeSelection(*index_, list.selection()));
  for (const v1::Row& row : sums.rows()) counts[row.cells(5).text()] += row.cells(2).integer();
  EXPECT_EQ(counts["migration"], 4);
  EXPECT_EQ(counts["page fault"], 2);
  EXPECT_EQ(counts["failed allocation"], 2);
}

TEST_F(MemoryRows, PagingThatOverlapsKeepsToEightLanes) {
  for (int64_t at = 0; at < 100; ++at) report_.Paging(v1::SLICE_KIND_GPU_FAULT, {2000 + at, 500});
  Index();
  EXPECT_EQ(Row("GPU page faults").lane_count(), 8);
  EXPECT_EQ(Row("GPU page faults").event_count(), 101);
  EXPECT_TRUE(Mentions(Join(index_->timeline().notes(), " "), "92 are drawn over others"));
}

TEST_F(MemoryRows, TooManyEventsLeaveANoteInPlaceOfTheLevels) {
  Index({.max_memory_events = 5});
  EXPECT_EQ(std::ranges::count(Titles(), "GPU 0/Allocated memory"), 0);
  EXPECT_EQ(std::ranges::count(Titles(), "GPU 0/Prefetches"), 1);
  EXPECT_TRUE(Mentions(Join(index_->timeline().notes(), " "), "over 5 allocations and releases"));
}

TEST(MemoryLevels, AreThoseOfTheLedgerInRandomAndRealReports) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    const RandomTimelineReport report(seed, 4000);
    const auto index = Must(IndexReportAt(report.path(), {.run_slices = 300}, IndexPasses::kFirst));
    ExpectLevelsOfLedger(*index, report.trace());
    for (const v1::TimelineRow& row : index->timeline().rows()) {
      if (row.kind() != v1::ROW_KIND_PAGING && row.kind() != v1::ROW_KIND_FAILED_ALLOCATIONS)
        continue;
      v1::EventId id;
      id.set_row(row.id());
      EXPECT_FALSE(Must(DescribeEvent(*index, id)).properties().empty());
    }
  }
  const std::string path = FixturePath("train.wlr");
  ExpectLevelsOfLedger(*Must(IndexReportAt(path, {}, IndexPasses::kFirst)), Must(LoadTrace(path)));
}

}  // namespace
}  // namespace warpline::server
