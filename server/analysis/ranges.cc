#include "server/analysis/ranges.h"

#include <algorithm>

#include "common/text.h"
#include "server/trace/sort.h"

namespace warpline::server {
namespace {

constexpr size_t kSuggestedNames = 10;
constexpr size_t kMaxSuggestionBytes = 80;

template <typename Matches>
std::vector<const Slice*> RangesWhere(const Trace& trace, Matches matches) {
  std::vector<bool> wanted;
  wanted.reserve(trace.labels.size());
  for (const v1::Label& label : trace.labels) {
    wanted.push_back(label.kind() == v1::SLICE_KIND_RANGE && matches(label));
  }
  std::vector<const Slice*> ranges;
  for (const Track& track : trace.tracks) {
    for (const Slice& slice : track.slices) {
      if (wanted[slice.label]) ranges.push_back(&slice);
    }
  }
  return ranges;
}

Status NoSuchRange(const Trace& trace, const std::string& name) {
  std::vector<std::string> names;
  for (const v1::Label& label : trace.labels) {
    if (label.kind() != v1::SLICE_KIND_RANGE) continue;
    std::string known = "'" + ToUtf8(trace.FullNameOf(label).substr(0, kMaxSuggestionBytes)) + "'";
    if (std::find(names.begin(), names.end(), known) != names.end()) continue;
    if (names.size() == kSuggestedNames) {
      names.emplace_back("and more");
      break;
    }
    names.push_back(std::move(known));
  }
  return Error(Code::kNotFound, "the report has no NVTX range '{}'; it has {}", name,
               names.empty() ? "none" : Join(names, ", "));
}

}  // namespace

RangeSet::RangeSet(const Trace& trace, std::vector<const Slice*> ranges)
    : trace_(&trace), ranges_(std::move(ranges)) {
  for (const Slice* range : ranges_) threads_.insert(ThreadOf(trace.TrackOf(*range)));
  SortRuns(&ranges_, [](const Slice* a, const Slice* b) { return a->start_ns < b->start_ns; });
}

Result<RangeSet> RangeSet::Find(const Trace& trace, const std::string& name) {
  std::vector<const Slice*> ranges = RangesWhere(trace, [&](const v1::Label& label) {
    return trace.NameOf(label) == name || trace.FullNameOf(label) == name;
  });
  if (ranges.empty()) {
    ranges = RangesWhere(trace, [&](const v1::Label& label) {
      return StemOf(trace.NameOf(label)) == name || StemOf(trace.FullNameOf(label)) == name;
    });
  }
  if (ranges.empty()) return NoSuchRange(trace, name);
  return RangeSet(trace, std::move(ranges));
}

bool RangeSet::Owns(const Slice& range, const Links::ThreadId& thread) const {
  const Links::ThreadId own = ThreadOf(trace_->TrackOf(range));
  return thread == own || (thread.first == own.first && !threads_.contains(thread));
}

TimeWindow RangeSet::ToEndOfGpuWork(const Slice& range) const {
  TimeWindow window = WindowOf(range);
  const uint32_t process = trace_->TrackOf(range).process();
  const auto& threads = trace_->links.threads();
  for (auto entry = threads.lower_bound({process, 0});
       entry != threads.end() && entry->first.first == process; ++entry) {
    if (!Owns(range, entry->first)) continue;
    const std::span<const Launch> launched = entry->second.LaunchesIn(WindowOf(range));
    if (launched.empty()) continue;
    window.end_ns = std::max(window.end_ns, entry->second.GpuSpanOf(launched).end_ns);
  }
  return window;
}

std::string StemOf(std::string_view name) {
  std::string stem;
  for (const char letter : name) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !stem.ends_with('#')) stem += is_digit ? '#' : letter;
  }
  return stem;
}

}  // namespace warpline::server
