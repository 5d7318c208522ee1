#include "server/api/paging.h"

#include "tests/support/test_report.h"

namespace warpline::server {
namespace {

// Kernels that last 1 ns, 2 ns and so on, in that order.
std::shared_ptr<Trace> TraceOfKernels(int count, const std::string& name = "k") {
  TestReport report;
  const uint32_t stream = report.AddStream();
  for (int64_t i = 0; i < count; ++i) report.Add(stream, report.Kernel(name), 100 * i, 101 * i + 1);
  return std::make_shared<Trace>(report.FinishAndLoad());
}

class StatsPagerTest : public testing::Test {
 protected:
  StatsPagerTest() {
    request_.set_table("cuda_gpu_trace");
    request_.mutable_page()->set_size(2);
  }

  // The durations on the page at `token`, then the next token.
  std::string PageAt(const std::shared_ptr<Trace>& trace, const char* token) {
    request_.mutable_page()->set_token(token);
    const v1::Table page = Must(pager_.Page(trace, request_));
    std::string text;
    for (const v1::Row& row : page.rows()) text += Format("{} ", row.cells(1).integer());
    return text + ">" + page.next_page();
  }

  StatsPager pager_;
  v1::GetStatsRequest request_;
};

TEST_F(StatsPagerTest, KeepsTheTablesOfEachTraceAndFilterApart) {
  const auto five = TraceOfKernels(5);
  EXPECT_EQ(PageAt(five, ""), "1 2 >2");
  EXPECT_EQ(PageAt(TraceOfKernels(3), "2"), "3 >");
  EXPECT_EQ(PageAt(five, "2"), "3 4 >4");
  EXPECT_EQ(PageAt(five, "99"), ">");
  request_.mutable_filter()->set_start_ns(100);
  EXPECT_EQ(PageAt(five, "2"), "4 5 >");
}

TEST_F(StatsPagerTest, OrdersATableOnceAndLetsItsTraceGo) {
  auto trace = TraceOfKernels(5);
  EXPECT_EQ(PageAt(trace, ""), "1 2 >2");
  // A table that was prepared again would find no stream.
  trace->tracks[0].description.set_kind(v1::TRACK_KIND_API);
  EXPECT_EQ(PageAt(trace, "4"), "5 >");
  EXPECT_EQ(trace.use_count(), 1);
}

TEST_F(StatsPagerTest, EndsAPageOfLongNamesEarly) {
  request_.mutable_page()->set_size(1000);
  const v1::Table page = Must(pager_.Page(TraceOfKernels(1000, std::string(8000, 'k')), request_));
  EXPECT_LT(page.ByteSizeLong(), 2 * kTransferBytes);
  EXPECT_EQ(page.next_page(), std::to_string(page.rows_size()));
}

}  // namespace
}  // namespace warpline::server
