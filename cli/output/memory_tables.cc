#include "cli/output/memory_tables.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/output/frame_text.h"
#include "cli/output/table.h"
#include "common/report/gpu_name.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::cli {
namespace {

using MemoryCell = std::variant<std::string, int64_t>;

MemoryCell Whole(uint64_t number) {
  return static_cast<int64_t>(std::min<uint64_t>(number, std::numeric_limits<int64_t>::max()));
}

MemoryCell WholeIf(bool known, uint64_t number) { return known ? Whole(number) : MemoryCell(); }

// Adds the columns that describe a site, and fills them for as many rows as there are `items`.
template <typename Items>
v1::Table WithSites(v1::Table table, const Items& items) {
  v1::Table sites =
      NewTable({{"Site"}, {"Range"}, {"Operator"}, {"Call"}, {"PID", v1::UNIT_ID}, {"Stack"}});
  for (const auto& item : items) {
    const v1::AllocationSite& site = item.site();
    std::vector<std::string> frames;
    for (const v1::NamedFrame& frame : site.stack()) frames.push_back(FrameAsText(frame));
    AddRow(&sites, {site.name(), site.range(), site.operator_name(), site.call(),
                    WholeIf(site.pid() > 0, site.pid()), Join(frames, " < ")});
  }
  table.mutable_columns()->MergeFrom(sites.columns());
  for (int i = 0; i < sites.rows_size(); ++i) table.mutable_rows(i)->MergeFrom(sites.rows(i));
  return table;
}

v1::Table TableOfSpaces(const v1::Memory& memory) {
  v1::Table table = NewTable({{"Space"},
                              {"Class"},
                              {"GPU"},
                              {"Peak (B)", v1::UNIT_BYTES},
                              {"Peak Time (ns)", v1::UNIT_TIMESTAMP},
                              {"Reserved (B)", v1::UNIT_BYTES},
                              {"At End (B)", v1::UNIT_BYTES},
                              {"Allocations", v1::UNIT_COUNT},
                              {"Releases", v1::UNIT_COUNT},
                              {"Failed", v1::UNIT_COUNT},
                              {"From Before (B)", v1::UNIT_BYTES}});
  for (const v1::MemorySpace& space : memory.spaces()) {
    AddRow(&table,
           {space.title(), EnumWord(v1::MemoryClass_descriptor(), space.memory_class()),
            space.has_gpu() ? ShortNameOfGpu(space.gpu()) : "", Whole(space.peak_bytes()),
            space.peak_ns(), WholeIf(space.has_peak_reserved_bytes(), space.peak_reserved_bytes()),
            Whole(space.end_bytes()), Whole(space.allocation_count()), Whole(space.release_count()),
            Whole(space.failure_count()), Whole(space.earlier_bytes())});
  }
  return table;
}

v1::Table TableOfUsage(const v1::MemoryUsage& usage) {
  v1::Table table = NewTable(
      {{"Start (ns)"}, {"Most (B)"}, {"Time of Most (ns)"}, {"Last (B)"}, {"Reserved (B)"}});
  for (int i = 0; i < usage.start_ns_size(); ++i) {
    const auto of = [i](const google::protobuf::RepeatedField<double>& column) {
      constexpr double kMost = 9e18;
      if (i >= column.size()) return MemoryCell();
      return MemoryCell(static_cast<int64_t>(std::clamp(column[i], -kMost, kMost)));
    };
    AddRow(&table, {of(usage.start_ns()), of(usage.max_bytes()), of(usage.max_ns()),
                    of(usage.last_bytes()), of(usage.reserved_bytes())});
  }
  return table;
}

v1::Table TableOfGroups(const v1::LiveMemory& live) {
  v1::Table table = NewTable({{"Size (B)", v1::UNIT_BYTES},
                              {"Share (%)", v1::UNIT_PERCENT},
                              {"Count", v1::UNIT_COUNT},
                              {"Largest (B)", v1::UNIT_BYTES},
                              {"Oldest (ns)", v1::UNIT_TIMESTAMP},
                              {"Newest (ns)", v1::UNIT_TIMESTAMP}});
  std::vector<v1::AllocationGroup> groups(live.groups().begin(), live.groups().end());
  const auto add_rest = [&](uint64_t bytes, const std::string& name) {
    if (bytes == 0) return;
    groups.emplace_back().set_bytes(bytes);
    groups.back().mutable_site()->set_name("[" + name + "]");
  };
  add_rest(live.other_bytes(), CountOf(live.other_group_count(), "other group", "other groups"));
  add_rest(live.unknown_bytes(), "not recorded");
  for (const v1::AllocationGroup& group : groups) {
    const bool listed = table.rows_size() < live.groups_size();
    AddRow(&table, {Whole(group.bytes()), "", WholeIf(listed, group.count()),
                    WholeIf(listed, group.largest_bytes()),
                    listed ? MemoryCell(group.first_ns()) : MemoryCell(),
                    listed ? MemoryCell(group.last_ns()) : MemoryCell()});
    const double share = static_cast<double>(group.bytes()) /
                         static_cast<double>(std::max<uint64_t>(live.bytes(), 1));
    table.mutable_rows()->rbegin()->mutable_cells(1)->set_real(std::round(1000 * share) / 10);
  }
  return WithSites(std::move(table), groups);
}

v1::Table TableOfFailures(const v1::Memory& memory) {
  v1::Table table = NewTable({{"Time (ns)"},
                              {"Space"},
                              {"Size (B)"},
                              {"Recovered"},
                              {"Alive (B)"},
                              {"Reserved (B)"},
                              {"GPU Total (B)"},
                              {"GPU Free (B)"},
                              {"Own (B)"},
                              {"Others (B)"}});
  for (const v1::FailedAllocation& failure : memory.failures()) {
    const v1::GpuOccupancy& gpu = failure.occupancy();
    AddRow(&table, {failure.time_ns(), MemorySpaceAt(memory, failure.space()).title(),
                    WholeIf(failure.bytes() > 0, failure.bytes()),
                    Format("{}", failure.recovered()), Whole(failure.alive().bytes()),
                    WholeIf(failure.alive().has_reserved_bytes(), failure.alive().reserved_bytes()),
                    WholeIf(gpu.total_bytes() > 0, gpu.total_bytes()),
                    WholeIf(gpu.has_free_bytes(), gpu.free_bytes()),
                    WholeIf(gpu.has_own_bytes(), gpu.own_bytes()),
                    WholeIf(gpu.has_others_bytes(), gpu.others_bytes())});
  }
  return WithSites(std::move(table), memory.failures());
}

v1::Table TableOfPaging(const v1::Paging& paging) {
  v1::Table table = NewTable({{"Address"},
                              {"Size (B)", v1::UNIT_BYTES},
                              {"To GPU (B)", v1::UNIT_BYTES},
                              {"To Host (B)", v1::UNIT_BYTES},
                              {"Between GPUs (B)", v1::UNIT_BYTES},
                              {"Prefetched (B)", v1::UNIT_BYTES},
                              {"Evicted (B)", v1::UNIT_BYTES},
                              {"Returned (B)", v1::UNIT_BYTES},
                              {"GPU Faults", v1::UNIT_COUNT},
                              {"CPU Faults", v1::UNIT_COUNT},
                              {"Migration Time (ns)", v1::UNIT_NANOSECONDS},
                              {"GPU Fault Time (ns)", v1::UNIT_NANOSECONDS}});
  for (const v1::PagedAllocation& one : paging.allocations()) {
    const v1::PagingFigures& figures = one.figures();
    AddRow(&table, {one.address() != 0 ? Format("{:#x}", one.address()) : "",
                    WholeIf(one.bytes() > 0, one.bytes()), Whole(figures.to_gpu_bytes()),
                    Whole(figures.to_host_bytes()), Whole(figures.between_gpus_bytes()),
                    Whole(figures.prefetched_bytes()), Whole(figures.evicted_bytes()),
                    Whole(figures.returned_bytes()), Whole(figures.gpu_faults()),
                    Whole(figures.cpu_faults()), figures.migration_ns(), figures.gpu_fault_ns()});
  }
  return WithSites(std::move(table), paging.allocations());
}

}  // namespace

v1::Table MemoryTable(const v1::Memory& memory, std::string_view section) {
  if (section == "failures") return TableOfFailures(memory);
  if (section == "spaces") return TableOfSpaces(memory);
  if (section == "usage") return TableOfUsage(memory.chart());
  if (section == "paging") return TableOfPaging(memory.paging());
  return TableOfGroups(section == "never_freed" ? memory.never_freed() : memory.alive());
}

const v1::MemorySpace& MemorySpaceAt(const v1::Memory& memory, uint32_t place) {
  return place < static_cast<uint32_t>(memory.spaces_size())
             ? memory.spaces(static_cast<int>(place))
             : v1::MemorySpace::default_instance();
}

}  // namespace warpline::cli
