#include "server/timeline/window.h"

#include <bit>

#include "common/text.h"
#include "server/timeline/readings.h"

namespace warpline::server {
namespace {

constexpr int64_t kMaxWindowBuckets = 8192;
constexpr int kMaxWindowRows = 128;

// The most that each takes in a reply.
constexpr size_t kWindowItemBytes = 32;
constexpr size_t kWindowLaneBytes = 48;
constexpr size_t kWindowLabelBytes = 24;

class WindowReader {
 public:
  WindowReader(const TimelineIndex& index, const TimeWindow& asked, int64_t bucket_ns,
               size_t max_bytes)
      : index_(index),
        bucket_ns_(bucket_ns),
        max_bytes_(max_bytes),
        window_{BucketStart(asked.start_ns, bucket_ns), BucketEnd(asked.end_ns - 1, bucket_ns)} {
    reply_.set_bucket_ns(bucket_ns);
  }

  v1::TimelineWindow Read(const google::protobuf::RepeatedField<uint32_t>& rows) && {
    for (const uint32_t row : rows) {
      const int label_count = reply_.labels_size();
      ReadRow(row, reply_.add_rows());
      if (bytes_ <= max_bytes_) continue;
      reply_.mutable_rows()->RemoveLast();
      reply_.mutable_labels()->DeleteSubrange(label_count, reply_.labels_size() - label_count);
      break;
    }
    return std::move(reply_);
  }

 private:
  void ReadRow(uint32_t row, v1::RowWindow* out) {
    out->set_row(row);
    for (uint32_t lane = 0; lane < index_.LaneCount(row) && bytes_ <= max_bytes_; ++lane) {
      bytes_ += kWindowLaneBytes;
      if (index_.timeline().rows(static_cast<int>(row)).has_gauge()) {
        ReadGauge(index_.LaneAt(row, lane), out->mutable_counter());
      } else if (index_.IsCounter(row)) {
        ReadCounter(index_.LaneAt(row, lane), out->mutable_counter());
      } else {
        ReadLane(index_.LaneAt(row, lane), out->add_lanes());
      }
    }
  }

  void ReadLane(const Lane& lane, v1::LaneWindow* out) {
    const LaneRun before = lane.RunUntil(0, window_.start_ns);
    if (before.sums.end_ns > window_.start_ns) {
      // In a crowded lane several may reach into the window; this one reaches furthest.
      const uint32_t at = lane.FirstEndingAfter(before.sums.end_ns - 1);
      const Slice slice = lane[at];
      AddItem({at, at + 1, slice.start_ns, NodeOf(slice, at)}, out);
    }
    if (std::span<const LaneRun> runs = lane.RunsWithin(bucket_ns_); !runs.empty()) {
      const auto is_before = [&](const LaneRun& run) { return run.first < before.end; };
      runs = {std::partition_point(runs.begin(), runs.end(), is_before), runs.end()};
      while (!runs.empty() && runs.front().start_ns < window_.end_ns) {
        AddItem(TakeBucket(&runs, bucket_ns_), out);
      }
      return;
    }
    for (uint32_t at = before.end; at < lane.size();) {
      const int64_t start_ns = lane[at].start_ns;
      if (start_ns >= window_.end_ns) break;
      const LaneRun run = lane.RunUntil(at, BucketEnd(start_ns, bucket_ns_));
      AddItem(run, out);
      at = run.end;
    }
  }

  void AddItem(const LaneRun& run, v1::LaneWindow* out) {
    const int64_t length_ns = run.sums.end_ns - run.start_ns;
    const double coverage =
        run.sums.covered_ns >= length_ns
            ? 1
            : static_cast<double>(run.sums.covered_ns) / static_cast<double>(length_ns);
    out->add_start_ns(static_cast<double>(run.start_ns));
    out->add_end_ns(static_cast<double>(run.sums.end_ns));
    out->add_count(run.end - run.first);
    out->add_index(run.sums.longest);
    out->add_label(PlaceOfLabel(run.sums.longest_label));
    out->mutable_coverage()->push_back(static_cast<char>(static_cast<int>(510 * coverage + 1) / 2));
    bytes_ += kWindowItemBytes;
  }

  uint32_t PlaceOfLabel(uint32_t label) {
    const auto [place, added] = labels_.try_emplace(label, reply_.labels_size());
    if (added) {
      v1::TimelineLabel* described = reply_.add_labels();
      *described = index_.DescribeLabel(label);
      bytes_ += kWindowLabelBytes + described->name().size();
    }
    return place->second;
  }

  void ReadCounter(const Lane& lane, v1::CounterWindow* out) {
    const auto add = [&](int64_t start_ns, const LaneBounds& values, uint64_t last) {
      out->add_start_ns(static_cast<double>(start_ns));
      out->add_min(static_cast<double>(values.least));
      out->add_max(static_cast<double>(values.most));
      out->add_last(static_cast<double>(last));
      bytes_ += kWindowItemBytes;
    };
    uint32_t at = lane.FirstStartingFrom(window_.start_ns);
    if (at > 0) {
      const Slice held = lane[at - 1];
      add(held.start_ns, {held.value, held.value}, held.value);
    }
    while (at < lane.size()) {
      const int64_t start_ns = lane[at].start_ns;
      if (start_ns >= window_.end_ns) break;
      LaneBounds values;
      at = lane.ValuesUntil(at, BucketEnd(start_ns, bucket_ns_), &values);
      add(start_ns, values, lane[at - 1].value);
    }
  }

  // An item's `last` is the mean of its readings, which says more of a noisy quantity.
  void ReadGauge(const Lane& lane, v1::CounterWindow* out) {
    const auto add = [&](const Slice& first, const Slice& last, const LaneBounds& values) {
      const double least = ReadingOfSortable(values.least);
      const double most = ReadingOfSortable(values.most);
      out->add_start_ns(static_cast<double>(first.start_ns));
      out->add_end_ns(static_cast<double>(last.end_ns()));
      out->add_min(least);
      out->add_max(most);
      out->add_last(ReadingSums::MeanOf(first, last, least, most));
      bytes_ += kWindowItemBytes + sizeof(double);
    };
    uint32_t at = lane.FirstStartingFrom(window_.start_ns);
    if (at > 0 && lane[at - 1].end_ns() > window_.start_ns) {
      const Slice held = lane[at - 1];
      add(held, held, {held.value, held.value});
    }
    while (at < lane.size()) {
      const Slice first = lane[at];
      if (first.start_ns >= window_.end_ns) break;
      LaneBounds values;
      at = lane.ValuesUntil(at, BucketEnd(first.start_ns, bucket_ns_), &values);
      add(first, lane[at - 1], values);
    }
  }

  const TimelineIndex& index_;
  int64_t bucket_ns_;
  size_t max_bytes_;
  // Whole buckets.
  TimeWindow window_;

  v1::TimelineWindow reply_;
  size_t bytes_ = 0;
  std::unordered_map<uint32_t, uint32_t> labels_;
};

Status CheckWindowRows(const TimelineIndex& index, const v1::GetTimelineWindowRequest& request) {
  if (request.rows_size() > kMaxWindowRows) {
    return Error(Code::kInvalidArgument, "a window holds at most {} rows", kMaxWindowRows);
  }
  for (const uint32_t row : request.rows()) {
    if (!index.IsShown(row)) return Error(Code::kInvalidArgument, "there is no row {}", row);
  }
  return {};
}

}  // namespace

Result<v1::TimelineWindow> ReadTimelineWindow(const TimelineIndex& index,
                                              const v1::GetTimelineWindowRequest& request,
                                              size_t max_bytes) {
  RETURN_IF_ERROR(CheckWindowRows(index, request));
  const TimeWindow asked = {request.start_ns(), request.end_ns()};
  if (asked.start_ns >= asked.end_ns) {
    return Status(Code::kInvalidArgument, "a window must end after it starts");
  }
  if (asked.start_ns <= -kMaxTimeNs || asked.end_ns >= kMaxTimeNs) {
    return Status(Code::kInvalidArgument, "the window is out of range");
  }
  if (request.bucket_ns() < 1) {
    return Status(Code::kInvalidArgument, "a bucket must be at least 1 ns wide");
  }
  auto bucket_ns = static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::min(request.bucket_ns(), kMaxBucketNs))));
  if ((asked.length_ns() - 1) / bucket_ns >= kMaxWindowBuckets) {
    return Error(Code::kInvalidArgument,
                 "a window holds at most {} buckets, whose width is rounded down to {} ns",
                 kMaxWindowBuckets, bucket_ns);
  }
  for (;; bucket_ns *= 2) {
    v1::TimelineWindow reply =
        WindowReader(index, asked, bucket_ns, max_bytes).Read(request.rows());
    if (!reply.rows().empty() || request.rows().empty() || bucket_ns == kMaxBucketNs) return reply;
  }
}

}  // namespace warpline::server
