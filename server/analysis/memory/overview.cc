#include "server/analysis/memory/overview.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "common/text.h"
#include "common/units.h"
#include "server/analysis/memory/chart.h"
#include "server/analysis/memory/holdings.h"
#include "server/analysis/memory/notes.h"
#include "server/analysis/memory/paging.h"
#include "server/analysis/selection.h"

namespace warpline::server::memory {
namespace {

constexpr uint32_t kMostUsagePoints = 4096;
constexpr uint32_t kUsualUsagePoints = 1024;
constexpr uint32_t kMostMemoryEntries = 1000;
constexpr uint32_t kUsualMemoryEntries = 20;
// Of each of five lists. With the chart and the notes, a reply stays under 4 MiB.
constexpr size_t kMemoryListBytes = size_t{640} << 10;

Status CheckMemoryRequest(const v1::GetMemoryRequest& request) {
  if (request.max_points() > kMostUsagePoints) {
    return Error(Code::kInvalidArgument, "a chart has at most {} points", kMostUsagePoints);
  }
  if (request.limit() > kMostMemoryEntries) {
    return Error(Code::kInvalidArgument, "a list has at most {} entries", kMostMemoryEntries);
  }
  if (!v1::MemoryClass_IsValid(request.memory_class())) {
    return Error(Code::kInvalidArgument, "there is no such class of memory");
  }
  if (!v1::MemoryGrouping_IsValid(request.grouping())) {
    return Error(Code::kInvalidArgument, "there is no such grouping");
  }
  if (request.has_start_ns() && request.has_end_ns() && request.end_ns() <= request.start_ns()) {
    return Error(Code::kInvalidArgument, "the chart must end after it starts");
  }
  return {};
}

void ListMemorySpaces(const Ledger& ledger, v1::Memory* reply) {
  std::vector<uint64_t> failures(ledger.spaces().size());
  for (const Failure& failure : ledger.failures()) ++failures[failure.space];
  size_t bytes = 0;
  for (const Space& space : ledger.spaces()) {
    if (bytes > kMemoryListBytes) break;
    v1::MemorySpace* entry = reply->add_spaces();
    entry->set_memory_class(space.memory_class);
    if (space.gpu) *entry->mutable_gpu() = ledger.trace().gpus[*space.gpu];
    entry->set_title(space.title);
    entry->set_peak_bytes(space.peak().bytes);
    entry->set_peak_ns(space.peak().time_ns - ledger.trace().origin.start_ns());
    if (space.peak_reserved_bytes) entry->set_peak_reserved_bytes(*space.peak_reserved_bytes);
    entry->set_end_bytes(space.levels.back().bytes);
    entry->set_allocation_count(space.allocations.size());
    entry->set_release_count(space.release_count);
    entry->set_failure_count(failures[reply->spaces_size() - 1]);
    entry->set_earlier_bytes(space.earlier_bytes);
    bytes += entry->ByteSizeLong();
  }
}

Result<std::set<uint32_t>> GpusCalled(const Trace& trace, const std::string& name) {
  v1::EventFilter filter;
  filter.add_gpus(name);
  ASSIGN_OR_RETURN(const std::vector<bool> tracks, WantedTracks(trace, filter));
  std::set<uint32_t> gpus;
  for (const Track& track : trace.tracks) {
    const v1::Track& about = track.description;
    if (tracks[about.id()] && about.has_gpu()) gpus.insert(about.gpu());
  }
  return gpus;
}

Status NoSuchMemory(const v1::GetMemoryRequest& request, const v1::Memory& reply) {
  constexpr size_t kSuggestedSpaces = 16;
  std::vector<std::string> titles;
  for (const v1::MemorySpace& space : reply.spaces()) {
    titles.push_back(titles.size() < kSuggestedSpaces ? space.title() : "and more");
    if (titles.size() > kSuggestedSpaces) break;
  }
  const v1::MemoryClass wanted = request.memory_class();
  const char* what = wanted == v1::MEMORY_CLASS_DEVICE    ? "device memory"
                     : wanted == v1::MEMORY_CLASS_TENSORS ? "tensors"
                     : wanted == v1::MEMORY_CLASS_MANAGED ? "managed memory"
                     : wanted == v1::MEMORY_CLASS_PINNED  ? "pinned memory"
                                                          : "memory";
  return Error(Code::kNotFound, "the report has no {}{}; it has {}", what,
               request.gpu().empty() ? "" : " on that GPU", Join(titles, ", "));
}

// Among those that `reply` lists.
Result<uint32_t> ChooseMemorySpace(const Ledger& ledger, const v1::GetMemoryRequest& request,
                                   const v1::Memory& reply) {
  const auto count = static_cast<uint32_t>(reply.spaces_size());
  if (request.has_space()) {
    if (request.space() < count) return request.space();
    return Error(Code::kNotFound, "there is no space {}; the report has {}, counted from 0",
                 request.space(), count);
  }
  std::set<uint32_t> gpus;
  if (!request.gpu().empty()) {
    ASSIGN_OR_RETURN(gpus, GpusCalled(ledger.trace(), request.gpu()));
  }
  const auto fits = [&](uint32_t index) {
    const Space& space = ledger.spaces()[index];
    const bool any_class = request.memory_class() == v1::MEMORY_CLASS_UNSPECIFIED;
    if (!any_class && space.memory_class != request.memory_class()) return false;
    // Pinned memory serves every GPU.
    return request.gpu().empty() || (space.gpu ? gpus.contains(*space.gpu) : !any_class);
  };
  // A failure that the program got over is no reason to look away from its tensors.
  for (const Failure& failure : ledger.failures()) {
    if (!failure.recovered && failure.space < count && fits(failure.space)) return failure.space;
  }
  const auto merit = [&](uint32_t index) {
    const Space& space = ledger.spaces()[index];
    const bool is_used = std::any_of(space.allocations.begin(), space.allocations.end(),
                                     [](const Allocation& one) { return !one.is_static; });
    return std::tuple(is_used || space.earlier_bytes != 0,
                      space.memory_class == v1::MEMORY_CLASS_TENSORS, -space.memory_class,
                      space.peak().bytes);
  };
  uint32_t best = count;
  for (uint32_t index = 0; index < count; ++index) {
    if (fits(index) && (best == count || merit(index) > merit(best))) best = index;
  }
  if (best == count) return NoSuchMemory(request, reply);
  return best;
}

// A time of a request on the trace's clock, moved into the recording.
int64_t TimeInLedger(const Ledger& ledger, int64_t time_ns) {
  const int64_t zero_ns = ledger.trace().origin.start_ns();
  return zero_ns +
         std::clamp(time_ns, ledger.window().start_ns - zero_ns, ledger.window().end_ns - zero_ns);
}

Status DescribeMemorySpace(const Ledger& ledger, const v1::GetMemoryRequest& request,
                           const Holdings::Room& room, Holdings* holdings, v1::Memory* reply) {
  const Space& space = ledger.spaces()[reply->space()];
  const int64_t zero_ns = ledger.trace().origin.start_ns();
  Moment moment = space.peak_at;
  if (request.has_at_ns()) {
    const int64_t time_ns = TimeInLedger(ledger, request.at_ns());
    if (time_ns - zero_ns != request.at_ns()) {
      return Error(Code::kInvalidArgument, "the moment is outside the recording, which ends at {}",
                   FormatDuration(ledger.window().end_ns - zero_ns));
    }
    moment = space.MomentAt(time_ns);
  }
  TimeWindow window = ledger.window();
  if (request.has_start_ns()) window.start_ns = TimeInLedger(ledger, request.start_ns());
  if (request.has_end_ns()) window.end_ns = TimeInLedger(ledger, request.end_ns());
  const uint32_t points = request.max_points() == 0 ? kUsualUsagePoints : request.max_points();
  *reply->mutable_chart() = ChartOfSpace(space, window, points, zero_ns);
  reply->set_grouping(holdings->grouping());
  *reply->mutable_alive() = holdings->At(moment, room);
  if (request.has_at_ns()) reply->mutable_alive()->set_time_ns(request.at_ns());
  *reply->mutable_never_freed() = holdings->NeverFreed(room);
  return {};
}

// `holdings` is by space, and gets those that it lacks.
void ListMemoryFailures(const Ledger& ledger, v1::MemoryGrouping grouping, size_t limit,
                        Sites* sites, std::map<uint32_t, Holdings>* holdings, v1::Memory* reply) {
  const std::vector<Failure>& failures = ledger.failures();
  std::vector<uint32_t> order(failures.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(),
                        [&](uint32_t index) { return !failures[index].recovered; });
  std::map<uint32_t, v1::FailedAllocation> listed;
  size_t bytes = 0;
  for (const uint32_t index : order) {
    const uint32_t space = failures[index].space;
    if (listed.size() == limit) break;
    if (space >= static_cast<uint32_t>(reply->spaces_size())) continue;
    Holdings& own =
        holdings->try_emplace(space, ledger, ledger.spaces()[space], sites, grouping).first->second;
    v1::FailedAllocation failed = own.Describe(failures[index]);
    if ((bytes += failed.ByteSizeLong()) > kMemoryListBytes) break;
    listed[index] = std::move(failed);
  }
  for (auto& [index, failed] : listed) *reply->add_failures() = std::move(failed);
}

}  // namespace

Result<v1::Memory> OverviewOfMemory(const Trace& trace, const v1::GetMemoryRequest& request) {
  RETURN_IF_ERROR(CheckMemoryRequest(request));
  const size_t limit = request.limit() == 0 ? kUsualMemoryEntries : request.limit();
  const Ledger ledger(trace);
  Sites sites(trace);
  v1::Memory reply;
  ListMemorySpaces(ledger, &reply);
  if (!reply.spaces().empty()) {
    ASSIGN_OR_RETURN(const uint32_t chosen, ChooseMemorySpace(ledger, request, reply));
    const Space& space = ledger.spaces()[chosen];
    reply.set_space(chosen);
    reply.set_has_stacks(sites.HasStacks(space));
    reply.set_has_ranges(sites.HasRanges(space));
    std::map<uint32_t, Holdings> holdings;
    Holdings& own =
        holdings.try_emplace(chosen, ledger, space, &sites, request.grouping()).first->second;
    const Holdings::Room room = {limit, kMemoryListBytes, /*tells_apart=*/true};
    RETURN_IF_ERROR(DescribeMemorySpace(ledger, request, room, &own, &reply));
    ListMemoryFailures(ledger, request.grouping(), limit, &sites, &holdings, &reply);
  }
  if (const PageTraffic traffic = FollowPages(ledger); !traffic.events.empty()) {
    *reply.mutable_paging() = DescribePaging(trace, traffic, &sites, limit, kMemoryListBytes);
  }
  AddMemoryNotes(ledger, &reply);
  return reply;
}

}  // namespace warpline::server::memory
