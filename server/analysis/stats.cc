#include "server/analysis/stats.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/text.h"

namespace warpline::server {
namespace {

// A table with a row for each name among some kinds of slice, and the spread of its durations.
struct SumTable {
  const char* name;
  const char* title;
  std::array<v1::SliceKind, 2> kinds;
  const char* count_title;
  const char* name_title;
  v1::Unit name_unit;
  bool has_style = false;
};

constexpr auto kSumTables = std::to_array<SumTable>({
    {"cuda_gpu_kern_sum",
     "CUDA GPU Kernel Summary",
     {v1::SLICE_KIND_KERNEL, v1::SLICE_KIND_KERNEL},
     "Instances",
     "Name",
     v1::UNIT_SYMBOL},
    {"cuda_gpu_mem_time_sum",
     "CUDA GPU MemOps Summary (by Time)",
     {v1::SLICE_KIND_COPY, v1::SLICE_KIND_MEMSET},
     "Count",
     "Operation",
     v1::UNIT_TEXT},
    {"cuda_api_sum",
     "CUDA API Summary",
     {v1::SLICE_KIND_API, v1::SLICE_KIND_API},
     "Num Calls",
     "Name",
     v1::UNIT_TEXT},
    {"nvtx_sum",
     "NVTX Range Summary",
     {v1::SLICE_KIND_RANGE, v1::SLICE_KIND_RANGE},
     "Instances",
     "Range",
     v1::UNIT_TEXT,
     true},
});

struct Group {
  std::string name;
  bool start_end = false;
  std::vector<int64_t> durations_ns;
  int64_t total_ns = 0;
};

std::string RowName(const Trace& trace, const v1::Label& label) {
  const std::string& domain = trace.strings[label.annotation().domain()];
  return domain.empty() ? trace.NameOf(label) : domain + ":" + trace.NameOf(label);
}

// Largest total first.
std::vector<Group> GroupByName(const Trace& trace, const SumTable& table) {
  constexpr size_t kLeftOut = SIZE_MAX;
  std::vector<Group> groups;
  std::map<std::pair<std::string, bool>, size_t> by_name;
  std::vector<size_t> group_of_label;
  for (const v1::Label& label : trace.labels) {
    if (label.kind() != table.kinds[0] && label.kind() != table.kinds[1]) {
      group_of_label.push_back(kLeftOut);
      continue;
    }
    const auto [entry, added] =
        by_name.try_emplace({RowName(trace, label), label.annotation().start_end()}, groups.size());
    if (added) groups.push_back({entry->first.first, entry->first.second});
    group_of_label.push_back(entry->second);
  }
  for (const Track& track : trace.tracks) {
    for (const Slice& slice : track.slices) {
      if (group_of_label[slice.label] == kLeftOut) continue;
      Group& group = groups[group_of_label[slice.label]];
      group.durations_ns.push_back(slice.duration_ns);
      group.total_ns += slice.duration_ns;
    }
  }
  std::erase_if(groups, [](const Group& group) { return group.durations_ns.empty(); });
  std::sort(groups.begin(), groups.end(), [](const Group& a, const Group& b) {
    return std::tie(b.total_ns, a.name, a.start_end) < std::tie(a.total_ns, b.name, b.start_end);
  });
  return groups;
}

double Median(std::vector<int64_t>& values) {
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), upper, values.end());
  const int64_t lower = values.size() % 2 == 1 ? *upper : *std::max_element(values.begin(), upper);
  return std::midpoint(static_cast<double>(lower), static_cast<double>(*upper));
}

double SampleDeviation(const std::vector<int64_t>& values, double mean) {
  if (values.size() < 2) return 0;
  double squares = 0;
  for (const int64_t value : values) squares += std::pow(static_cast<double>(value) - mean, 2);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

void AddColumns(const SumTable& table, v1::Table* out) {
  const auto add = [out](const char* title, const char* key, v1::Unit unit) {
    v1::Column* column = out->add_columns();
    column->set_title(title);
    column->set_key(key);
    column->set_unit(unit);
  };
  add("Time (%)", "time_percent", v1::UNIT_PERCENT);
  add("Total Time (ns)", "total_ns", v1::UNIT_NANOSECONDS);
  add(table.count_title, "count", v1::UNIT_COUNT);
  add("Avg (ns)", "avg_ns", v1::UNIT_NANOSECONDS);
  add("Med (ns)", "median_ns", v1::UNIT_NANOSECONDS);
  add("Min (ns)", "min_ns", v1::UNIT_NANOSECONDS);
  add("Max (ns)", "max_ns", v1::UNIT_NANOSECONDS);
  add("StdDev (ns)", "stddev_ns", v1::UNIT_NANOSECONDS);
  if (table.has_style) add("Style", "style", v1::UNIT_TEXT);
  add(table.name_title, "name", table.name_unit);
}

void AddRow(const SumTable& table, Group& group, int64_t table_total_ns, v1::Row* row) {
  const auto integer = [row](int64_t value) { row->add_cells()->set_integer(value); };
  const auto tenths = [row](double value) {
    row->add_cells()->set_real(std::round(value * 10) / 10);
  };
  std::vector<int64_t>& durations = group.durations_ns;
  const auto total = static_cast<double>(group.total_ns);
  const double mean = total / static_cast<double>(durations.size());
  tenths(table_total_ns > 0 ? 100 * total / static_cast<double>(table_total_ns) : 0);
  integer(group.total_ns);
  integer(std::ssize(durations));
  tenths(mean);
  tenths(Median(durations));
  integer(*std::min_element(durations.begin(), durations.end()));
  integer(*std::max_element(durations.begin(), durations.end()));
  tenths(SampleDeviation(durations, mean));
  if (table.has_style) row->add_cells()->set_text(group.start_end ? "StartEnd" : "PushPop");
  row->add_cells()->set_text(std::move(group.name));
}

v1::Table Compute(const Trace& trace, const SumTable& table) {
  v1::Table out;
  out.set_name(table.name);
  out.set_title(table.title);
  AddColumns(table, &out);
  std::vector<Group> groups = GroupByName(trace, table);
  int64_t total_ns = 0;
  for (const Group& group : groups) total_ns += group.total_ns;
  for (Group& group : groups) AddRow(table, group, total_ns, out.add_rows());
  out.set_total_rows(groups.size());
  return out;
}

}  // namespace

Result<v1::Table> ComputeStats(const Trace& trace, std::string_view table_name) {
  std::vector<std::string_view> names;
  for (const SumTable& table : kSumTables) {
    if (table.name == table_name) return Compute(trace, table);
    names.emplace_back(table.name);
  }
  return Error(Code::kInvalidArgument, "there is no table '{}'; choose from {}", table_name,
               Join(names, ", "));
}

}  // namespace warpline::server
