#include "server/analysis/ranges.h"

#include <algorithm>

#include "common/text.h"
#include "common/units.h"
#include "server/trace/sort.h"

namespace warpline::server {
namespace {

constexpr size_t kMostHelpers = 64;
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

// A name that holds '@' itself comes before NAME@DOMAIN, and a whole name before a stem.
std::vector<const Slice*> RangesNamed(const Trace& trace, const std::string& name) {
  std::vector<std::string> spellings = {name};
  if (const size_t at = name.rfind('@'); at != std::string::npos) {
    spellings.push_back(name.substr(at + 1) + ":" + name.substr(0, at));
  }
  for (const std::string& wanted : spellings) {
    for (const bool by_stem : {false, true}) {
      const auto is_wanted = [&](const std::string& one) {
        return (by_stem ? StemOf(one) : one) == wanted;
      };
      std::vector<const Slice*> ranges = RangesWhere(trace, [&](const v1::Label& label) {
        return is_wanted(trace.NameOf(label)) || is_wanted(trace.FullNameOf(label));
      });
      if (!ranges.empty()) return ranges;
    }
  }
  return {};
}

}  // namespace

RangeSet::RangeSet(const Trace& trace, std::vector<const Slice*> ranges) : trace_(&trace) {
  SortRuns(&ranges, [](const Slice* a, const Slice* b) { return a->start_ns < b->start_ns; });
  Keep(std::move(ranges));
  const auto& threads = trace.links.threads();
  for (auto& [id, process] : processes_) {
    for (auto entry = threads.lower_bound({id, 0});
         entry != threads.end() && entry->first.first == id && !process.is_pool; ++entry) {
      if (!by_thread_.contains(entry->first)) process.helpers.push_back(&entry->second);
      process.is_pool = process.helpers.size() > kMostHelpers;
    }
    if (process.is_pool) process.helpers.clear();
  }
}

void RangeSet::Keep(std::vector<const Slice*> ranges) {
  ranges_ = std::move(ranges);
  for (auto& [id, own] : by_thread_) own.clear();
  for (auto& [id, process] : processes_) process.ranges.clear();
  for (const Slice* range : ranges_) {
    const Links::ThreadId thread = ThreadOf(trace_->TrackOf(*range));
    by_thread_[thread].push_back(range);
    processes_[thread.first].ranges.push_back(range);
  }
}

Result<RangeSet> RangeSet::Find(const Trace& trace, const std::string& name,
                                const std::vector<bool>& tracks) {
  std::vector<const Slice*> ranges = RangesNamed(trace, name);
  std::optional<size_t> index;
  if (const size_t slash = name.rfind('/'); ranges.empty() && slash != std::string::npos) {
    index = ParseInteger<size_t>(name.substr(slash + 1));
    if (index) ranges = RangesNamed(trace, name.substr(0, slash));
  }
  if (ranges.empty()) return NoSuchRange(trace, name);
  RangeSet set(trace, std::move(ranges));
  if (tracks.empty() && !index) return set;

  std::vector<const Slice*> chosen = set.ranges_;
  std::erase_if(chosen,
                [&](const Slice* range) { return !tracks.empty() && !tracks[range->track]; });
  if (index && *index >= chosen.size()) {
    return Error(Code::kNotFound, "there is no '{}': the range ran {}, counted from 0", name,
                 CountOf(chosen.size(), "time", "times"));
  }
  if (index) chosen = {chosen[*index]};
  set.Keep(std::move(chosen));
  return set;
}

std::span<const Slice* const> RangeSet::RangesOwning(const Links::ThreadId& thread) const {
  if (const auto own = by_thread_.find(thread); own != by_thread_.end()) return own->second;
  const auto process = processes_.find(thread.first);
  if (process == processes_.end() || process->second.is_pool) return {};
  return process->second.ranges;
}

std::optional<TimeWindow> RangeSet::GpuSpanOf(const Slice& range) const {
  std::optional<TimeWindow> span;
  const auto add = [&](const Links::Thread& thread) {
    const std::span<const Launch> launched = thread.LaunchesIn(WindowOf(range));
    if (launched.empty()) return;
    const TimeWindow part = thread.GpuSpanOf(launched);
    const TimeWindow before = span.value_or(part);
    span = {std::min(before.start_ns, part.start_ns), std::max(before.end_ns, part.end_ns)};
  };
  const Links::ThreadId id = ThreadOf(trace_->TrackOf(range));
  const auto& threads = trace_->links.threads();
  if (const auto own = threads.find(id); own != threads.end()) add(own->second);
  for (const Links::Thread* helper : processes_.at(id.first).helpers) add(*helper);
  return span;
}

TimeWindow RangeSet::ToEndOfGpuWork(const Slice& range) const {
  return {range.start_ns, std::max(range.end_ns(), GpuSpanOf(range).value_or(TimeWindow()).end_ns)};
}

}  // namespace warpline::server
