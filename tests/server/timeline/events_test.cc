#include <numeric>
#include <random>

#include "common/text.h"
#include "server/timeline/events/queries.h"
#include "tests/server/timeline/random_report.h"
#include "tests/support/simulated_program.h"

namespace warpline::server {
namespace {

class IndexedEvents {
 public:
  explicit IndexedEvents(const std::string& path) : index_(Must(IndexReportAt(path))) {}

  const TimelineIndex& operator*() const { return *index_; }

  v1::EventDetails First(const std::string& text) const {
    v1::SearchEventsRequest request;
    request.set_text(text);
    return Must(DescribeEvent(*index_, Must(SearchEvents(*index_, request)).event().id()));
  }

 private:
  std::shared_ptr<const TimelineIndex> index_;
};

struct PlainEvent {
  std::string name;
  TimeWindow time;
};

// Kernels that overlap and may last no time, under five names.
std::vector<PlainEvent> AddRandomKernels(std::mt19937& random, TestReport* report, size_t count) {
  const std::array streams = {report->AddStream(), report->AddStream()};
  std::vector<PlainEvent> events(count);
  for (PlainEvent& event : events) {
    const auto start_ns = static_cast<int64_t>(random() % (4 * count));
    event = {std::array{"Gemm", "gemv", "add", "Reduce", "x"}[random() % 5],
             {start_ns, start_ns + static_cast<int64_t>(random() % 12)}};
    report->Add(streams[random() % 2], report->Kernel(event.name), start_ns, event.time.end_ns);
  }
  report->Finish();
  return events;
}

TEST(EventQueries, ListsAndSumsAgreeWithFilteringEveryEvent) {
  std::mt19937 random(41);
  TestReport report;
  const std::vector<PlainEvent> events = AddRandomKernels(random, &report, 5000);
  const IndexedEvents index(report.path());
  for (int round = 0; round < 40; ++round) {
    v1::ListEventsRequest request;
    v1::Selection& selection = *request.mutable_selection();
    selection.set_start_ns(static_cast<int64_t>(random() % 10'000));
    selection.set_end_ns(selection.start_ns() +
                         static_cast<int64_t>(random() % (round % 2 == 0 ? 50 : 20'000)));
    selection.set_text(round % 3 == 0 ? "GEM" : "");
    request.set_order(static_cast<v1::EventOrder>(random() % 3));
    request.set_descending(random() % 2 == 0);
    request.set_offset(random() % 10);
    request.set_limit(random() % 30);

    using Key = std::tuple<std::string, int64_t, int64_t>;
    const auto key_of = [&](const std::string& name, const TimeWindow& time) -> Key {
      return {request.order() == v1::EVENT_ORDER_NAME ? name : "",
              request.order() == v1::EVENT_ORDER_DURATION ? time.length_ns() : 0, time.start_ns};
    };
    std::vector<Key> expected;
    std::map<std::string, int64_t> inside_ns;
    for (const auto& [name, time] : events) {
      const int64_t from_ns = std::max(time.start_ns, selection.start_ns());
      const bool overlaps =
          time.start_ns < selection.end_ns() && (time.end_ns > from_ns || time.start_ns == from_ns);
      if (!overlaps || (round % 3 == 0 && name != "Gemm" && name != "gemv")) continue;
      expected.push_back(key_of(name, time));
      inside_ns[name] += std::min(time.end_ns, selection.end_ns()) - from_ns;
    }
    std::sort(expected.begin(), expected.end());
    if (request.descending()) std::reverse(expected.begin(), expected.end());

    const v1::ListEventsResponse listed = Must(ListEvents(*index, request));
    ASSERT_EQ(listed.total(), expected.size()) << round;
    expected.resize(std::min<size_t>(expected.size(), request.offset() + request.limit()));
    expected.erase(expected.begin(),
                   expected.begin() + std::min<ptrdiff_t>(std::ssize(expected), request.offset()));
    std::vector<Key> keys;
    for (const v1::Event& event : listed.events()) {
      keys.push_back(
          key_of(event.label().name(), {event.start_ns(), event.start_ns() + event.duration_ns()}));
    }
    ASSERT_EQ(keys, expected) << round;

    std::map<std::string, int64_t> summed_ns;
    const v1::Table table = Must(SummarizeSelection(*index, selection));
    for (const v1::Row& row : table.rows()) summed_ns[row.cells(6).text()] = row.cells(1).integer();
    ASSERT_EQ(summed_ns, inside_ns) << round;
  }
}

TEST(EventQueries, ASearchVisitsEveryMatchOnceInEitherDirectionAndWraps) {
  std::mt19937 random(42);
  TestReport report;
  std::vector<int64_t> starts_ns;
  for (const PlainEvent& event : AddRandomKernels(random, &report, 200)) {
    if (event.name == "Reduce") starts_ns.push_back(event.time.start_ns);
  }
  std::sort(starts_ns.begin(), starts_ns.end());
  const IndexedEvents index(report.path());
  for (const bool backwards : {false, true}) {
    v1::SearchEventsRequest request;
    request.set_text("reduc");
    request.set_backwards(backwards);
    for (size_t i = 0; i <= starts_ns.size(); ++i) {
      const v1::SearchEventsResponse found = Must(SearchEvents(*index, request));
      const size_t at = i % starts_ns.size();
      ASSERT_EQ(found.match_count(), starts_ns.size());
      ASSERT_EQ(found.event().start_ns(), starts_ns[backwards ? starts_ns.size() - 1 - at : at])
          << i;
      *request.mutable_after() = found.event().id();
    }
  }
}

std::string PropertiesOf(const v1::EventDetails& details) {
  std::vector<std::string> parts;
  for (const v1::EventProperty& one : details.properties()) {
    const v1::Cell& cell = one.value();
    parts.push_back(one.title() + "=" +
                    (cell.has_text() ? cell.text() : std::to_string(cell.integer())));
  }
  return Join(parts, "; ");
}

TEST(EventQueries, WorkLeadsToItsCallAndTheRangesAroundThat) {
  SimulatedProgram program;
  program.InRange("before", [&] { program.Compute(10); });
  program.InRange("step", [&] {
    program.Compute(10);
    program.InRange(
        "aten::mm", [&] { program.Launch("gemm", kMillisecond); }, v1::SLICE_KIND_OPERATOR);
    program.Copy(v1::COPY_DIRECTION_HOST_TO_DEVICE, v1::MEMORY_KIND_PINNED, 4096);
  });
  program.Finish();
  const IndexedEvents index(program.report().path());

  const v1::EventDetails kernel = index.First("gemm");
  EXPECT_EQ(kernel.call().label().name(), "cudaLaunchKernel");
  EXPECT_TRUE(Mentions(PropertiesOf(kernel), "Start after its call=7000"));
  ASSERT_EQ(kernel.enclosing_size(), 2);
  EXPECT_EQ(kernel.enclosing(0).label().name(), "step");
  EXPECT_EQ(kernel.enclosing(1).label().name(), "aten::mm");
  const v1::EventDetails call = Must(DescribeEvent(*index, kernel.call().id()));
  ASSERT_EQ(call.work_size(), 1);
  EXPECT_EQ(call.work(0).start_ns(), kernel.event().start_ns());
  EXPECT_TRUE(Mentions(PropertiesOf(index.First("upload")), "From=pinned; To=device"));
  EXPECT_TRUE(index.First("step").enclosing().empty());
}

TEST(EventQueries, AShareIsOfTheLanesThatHoldTheName) {
  TestReport report;
  for (const int64_t end_ns : {100, 50})
    report.Add(report.AddStream(), report.Kernel("k"), 0, end_ns);
  report.Finish();
  v1::Selection selection;
  selection.set_end_ns(100);
  const v1::Table table = Must(SummarizeSelection(*IndexedEvents(report.path()), selection));
  EXPECT_EQ(table.rows(0).cells(0).real(), 75);
  EXPECT_EQ(table.rows(0).cells(1).integer(), 150);
}

TEST(EventQueries, ARecordedCallTellsWhatItWasGivenAndLaunched) {
  const IndexedEvents graph(FixturePath("graph.wlr"));
  const v1::EventDetails launch = graph.First("cudaGraphLaunch");
  EXPECT_EQ(launch.work_size(), 100);
  EXPECT_TRUE(Mentions(PropertiesOf(launch), "Work launched=200"));
  EXPECT_TRUE(Mentions(PropertiesOf(graph.First("iterate")), "Grid=4 × 1 × 1; Block=256 × 1 × 1"));
  EXPECT_TRUE(Mentions(PropertiesOf(graph.First("cudaMalloc")), "Size=4096"));
}

TEST(EventQueries, RefuseWhatDoesNotExistOrIsTooMuch) {
  const IndexedEvents index(FixturePath("vec_add.wlr"));
  v1::EventId id;
  id.set_index(1'000'000);
  EXPECT_TRUE(Fails(DescribeEvent(*index, id), Code::kNotFound, "no event 0.0.1000000"));
  id.set_row(99);
  EXPECT_TRUE(Fails(DescribeEvent(*index, id), Code::kNotFound, "no row 99"));
  EXPECT_TRUE(Fails(SearchEvents(*index, {}), Code::kInvalidArgument, "some text"));
  v1::ListEventsRequest request;
  request.set_offset(UINT32_MAX);
  request.set_limit(2);
  EXPECT_TRUE(Fails(ListEvents(*index, request), Code::kInvalidArgument, "narrow the selection"));
  request.mutable_selection()->set_end_ns(-1);
  EXPECT_TRUE(Fails(SummarizeSelection(*index, request.selection()), Code::kInvalidArgument));
}

}  // namespace
}  // namespace warpline::server
