// Samples, thread states, blocking calls and backtraces in the timeline and in statistics.

#include "server/analysis/stats/stats.h"
#include "server/timeline/events/queries.h"
#include "tests/server/timeline/random_report.h"
#include "tests/support/cpu_report.h"

namespace warpline::server {
namespace {

class CpuRows : public testing::Test {
 protected:
  CpuRows() {
    const uint32_t stream = report_.AddStream();
    const uint32_t process = AddProcess(&report_, 50, "app");
    TestThread(&report_, process, 51, "idle").Blocked({0, 100});
    TestThread(&report_, process, 52, "busy").Samples({0, 10}, {{"spin"}}, 10);
    TestThread main(&report_, process, 50, "main");
    main.Running({0, 20}, 0);
    main.Preempted({20, 25}, 0);
    main.Running({25, 40}, 3);
    main.Samples({30, 40}, {{"main"}, {"work", "a.cc", 7}}, 10);
    main.Blocked({40, 70}, {{"main"}, {"nap"}});
    main.OsCall({39, 71}, "usleep", {{"main"}});
    main.Running({70, 100}, 1);
    main.GpuCall({80, 90}, "cudaMemcpy", 1, {{"main"}, {"fetch", "t.py", 12}});
    report_.writer().Add({.start_ns = 85,
                          .duration_ns = 2,
                          .link = 1,
                          .track = stream,
                          .label = report_.Kernel("k9")});
    main.Count("cycles", std::nullopt);
    main.Count("page-faults", 0);
    main.Count("instructions", 5);
    main.Count("instructions", 6, true);
    trace_ = report_.FinishAndLoad(100);
    index_ = Must(IndexReportAt(report_.path()));
  }

  // Its stack and then its properties.
  std::string Describe(const v1::EventId& id) const {
    const v1::EventDetails details = Must(DescribeEvent(*index_, id));
    Texts parts;
    for (const v1::NamedFrame& frame : details.stack()) {
      parts.push_back(Format("{}:{}", frame.name(), frame.line()));
    }
    for (const v1::EventProperty& one : details.properties()) {
      parts.push_back(Format("{}={}", one.title(), one.value().integer()));
    }
    return Join(parts, " ");
  }
  std::string Describe(const std::string& name) const {
    v1::SearchEventsRequest request;
    request.set_text(name);
    return Describe(Must(SearchEvents(*index_, request)).event().id());
  }

  Texts RowsOf(const char* name, const v1::EventFilter& filter = {}) const {
    const stats::Table table = Must(PrepareStats(trace_, name, filter));
    Texts rows;
    for (size_t i = 0; i < table.head().total_rows(); ++i) {
      v1::Row row;
      table.WriteRow(i, &row);
      Texts cells;
      for (const v1::Cell& cell : row.cells()) {
        if (cell.has_text()) cells.push_back(cell.text());
        if (cell.has_integer()) cells.push_back(std::to_string(cell.integer()));
      }
      rows.push_back(Join(cells, " "));
    }
    return rows;
  }

  static constexpr uint32_t kMainStates = 4;
  TestReport report_;
  Trace trace_;
  std::shared_ptr<const TimelineIndex> index_;
};

TEST_F(CpuRows, LieUnderTheirThreadsWithTheQuietOnesLast) {
  Texts rows;
  for (const v1::TimelineRow& row : index_->timeline().rows()) {
    const v1::TimelineGroup& group = index_->timeline().groups(static_cast<int>(row.group()));
    rows.push_back(Format("{}/{} {}", group.pid(), group.thread(), row.title()));
  }
  EXPECT_EQ(rows, (Texts{"0/0 Stream 0", "50/50 API", "50/50 OS calls", "50/50 CPU samples",
                         "50/50 State", "50/52 CPU samples", "50/51 State"}));
  v1::ListEventsRequest request;
  request.mutable_selection()->set_end_ns(100);
  request.set_limit(10);
  EXPECT_EQ(Must(ListEvents(*index_, request)).total(), 5);
  EXPECT_EQ(index_->timeline().event_count(), 5);
}

TEST_F(CpuRows, EventsCarryTheirStacksAndCores) {
  EXPECT_EQ(Describe("work"), "work:7 main:0 CPU time=10 Core=3");
  EXPECT_EQ(Describe("usleep"), "main:0");
  EXPECT_EQ(Describe("cudaMemcpy"), "fetch:12 main:0 Correlation id=1");
  EXPECT_TRUE(Describe("k9").starts_with("fetch:12 main:0 "));
  v1::EventId state;
  state.set_row(kMainStates);
  EXPECT_EQ(Describe(state), "Core=0");
  state.set_index(3);
  EXPECT_EQ(Describe(state), "nap:0 main:0");
}

TEST_F(CpuRows, SamplesAndStatesAreSummedOnlyAlone) {
  const auto kinds = [&](const std::vector<uint32_t>& rows) {
    v1::Selection selection;
    selection.set_end_ns(100);
    selection.mutable_rows()->Add(rows.begin(), rows.end());
    const v1::Table table = Must(SummarizeSelection(*index_, selection));
    Texts words;
    for (const v1::Row& row : table.rows()) words.push_back(row.cells(5).text());
    return words;
  };
  EXPECT_EQ(kinds({1, 2, 3, kMainStates}), (Texts{"OS call", "call"}));
  EXPECT_EQ(kinds({3, kMainStates}), (Texts{"running", "blocked", "sample", "preempted"}));
}

TEST_F(CpuRows, HaveTheirStatistics) {
  EXPECT_EQ(RowsOf("osrt_sum"), Texts{"32 1 32 32 usleep"});
  EXPECT_EQ(RowsOf("cpu_thread_sum"),
            (Texts{"65 30 5 1 1 0-1,3 50 50 main", "0 100 0 1 0  50 51 idle"}));
  v1::EventFilter filter;
  filter.set_start_ns(60);
  EXPECT_EQ(RowsOf("cpu_thread_sum", filter),
            (Texts{"30 10 0 1 0 1 50 50 main", "0 40 0 1 0  50 51 idle"}));
  EXPECT_EQ(RowsOf("cpu_counter_sum"),
            (Texts{"50 50 main cycles unavailable", "50 50 main page-faults 0 exact",
                   "50 50 main instructions 11 estimated"}));
}

}  // namespace
}  // namespace warpline::server
