// In OpenCL one call may wait for events, do work, give an event and block.

#include <map>

#include "server/analysis/diagnosis/schedule.h"
#include "tests/support/test_report.h"

namespace warpline::server {
namespace {

// Times are in milliseconds. All but Call belong to the last call.
class OpenClCalls {
 public:
  OpenClCalls() { report_.AddStream(); }

  OpenClCalls& Call(const char* name, int64_t start, int64_t end) {
    ++link_;
    call_start_ = start;
    return Add(v1::TRACK_KIND_API, 0, report_.Label(v1::SLICE_KIND_API, name), start, end);
  }
  OpenClCalls& Kernel(uint32_t queue, int64_t start, int64_t end) {
    return Add(v1::TRACK_KIND_STREAM, queue, report_.Kernel("k"), start, end);
  }
  OpenClCalls& Download(int64_t start, int64_t end) {
    v1::Label label;
    label.set_kind(v1::SLICE_KIND_COPY);
    label.mutable_transfer()->set_direction(v1::COPY_DIRECTION_DEVICE_TO_HOST);
    return Add(v1::TRACK_KIND_STREAM, 1, report_.writer().InternLabel(label), start, end, 4);
  }
  OpenClCalls& Sync(v1::SliceKind kind, uint32_t queue, uint64_t event = 0) {
    return Add(v1::TRACK_KIND_SYNC, 0, report_.Label(kind, "sync"), call_start_, call_start_, queue,
               event);
  }

  Schedule Build() {
    trace_ = report_.FinishAndLoad();
    return BuildSchedule(trace_);
  }

 private:
  OpenClCalls& Add(v1::TrackKind kind, uint32_t queue, uint32_t label, int64_t start, int64_t end,
                   uint64_t value = 0, uint64_t object = 0) {
    const auto [entry, added] = tracks_.try_emplace({kind, queue});
    if (added) {
      v1::Track track;
      track.set_id(entry->second = report_.writer().NewTrackId());
      track.set_kind(kind);
      track.set_stream(queue);
      if (kind == v1::TRACK_KIND_STREAM) track.set_gpu(0);
      report_.writer().Put(track);
    }
    report_.writer().Add({start * kMillisecond, (end - start) * kMillisecond, link_, value, object,
                          entry->second, label});
    return *this;
  }

  TestReport report_;
  Trace trace_;
  std::map<std::pair<v1::TrackKind, uint32_t>, uint32_t> tracks_;
  uint64_t link_ = 0;
  int64_t call_start_ = 0;
};

constexpr const char* kOpenClLaunch = "clEnqueueNDRangeKernel";

TEST(OpenClWaits, AnEventIsThatOfItsCallsOwnWork) {
  OpenClCalls calls;
  calls.Call(kOpenClLaunch, 1, 2).Kernel(1, 2, 10);
  calls.Call(kOpenClLaunch, 3, 4).Kernel(1, 10, 20).Sync(v1::SLICE_KIND_EVENT_RECORD, 1, 77);
  calls.Call(kOpenClLaunch, 5, 6).Kernel(2, 20, 30).Sync(v1::SLICE_KIND_STREAM_WAIT, 2, 77);
  EXPECT_EQ(calls.Build().work.at(2).awaited, 1U);
}

TEST(OpenClWaits, AWaitForSeveralEventsAwaitsTheLastToEnd) {
  OpenClCalls calls;
  calls.Call(kOpenClLaunch, 1, 2).Kernel(1, 2, 30).Sync(v1::SLICE_KIND_EVENT_RECORD, 1, 77);
  calls.Call(kOpenClLaunch, 3, 4).Kernel(2, 4, 20).Sync(v1::SLICE_KIND_EVENT_RECORD, 2, 88);
  calls.Call(kOpenClLaunch, 5, 6).Kernel(3, 6, 31);
  calls.Call("clWaitForEvents", 7, 32);
  calls.Sync(v1::SLICE_KIND_EVENT_SYNC, 0, 77).Sync(v1::SLICE_KIND_EVENT_SYNC, 0, 88);
  EXPECT_EQ(calls.Build().calls.at(3).awaited, 0U);
}

TEST(OpenClWaits, OnlyACallThatWasToldToBlockWaits) {
  OpenClCalls calls;
  calls.Call("clEnqueueReadBuffer", 1, 4).Download(2, 3).Sync(v1::SLICE_KIND_STREAM_SYNC, 1);
  calls.Call("clEnqueueReadBuffer", 5, 8).Download(6, 7);
  calls.Call("clReleaseMemObject", 9, 10);
  calls.Call(kOpenClLaunch, 11, 12).Kernel(1, 12, 20);
  calls.Call("clEnqueueMapBuffer", 13, 21).Sync(v1::SLICE_KIND_STREAM_SYNC, 1);
  std::vector<uint32_t> awaited;
  for (const Call& call : calls.Build().calls) awaited.push_back(call.awaited);
  EXPECT_EQ(awaited, (std::vector<uint32_t>{0, kNone, kNone, kNone, 2}));
}

}  // namespace
}  // namespace warpline::server
