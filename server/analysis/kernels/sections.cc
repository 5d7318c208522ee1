#include "server/analysis/kernels/sections.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "common/metric_sets.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::server::kernels {
namespace {

constexpr size_t kMaxOtherFigures = 1000;
constexpr size_t kMaxMetricNameBytes = 160;
constexpr size_t kMaxDescriptionBytes = 400;

void SortBars(v1::FigureSection* section) {
  auto* figures = section->mutable_figures();
  std::stable_sort(figures->pointer_begin(), figures->pointer_end(),
                   [](const v1::Figure* a, const v1::Figure* b) {
                     return std::pair(a->has_value(), a->value()) >
                            std::pair(b->has_value(), b->value());
                   });
}

// By its full name, or the part before its suffixes.
const v1::MetricInfo* InfoOfMetric(const Trace& trace, std::string_view name) {
  for (const std::string_view key : {name, name.substr(0, name.find('.', name.find("__")))}) {
    const auto found = trace.metrics.find(std::string(key));
    if (found != trace.metrics.end()) return &found->second;
  }
  return nullptr;
}

v1::FigureUnit UnitOfMetric(std::string_view name, std::string_view unit) {
  if (name.find(".pct") != name.npos || name.ends_with("_pct") || unit == "%") return kPercent;
  const bool is_rate = name.ends_with(".per_second");
  if (name.find(".per_cycle") != name.npos || name.find(".peak_") != name.npos) return kNumber;
  if (unit == "byte" || unit == "bytes") return is_rate ? v1::FIGURE_UNIT_BYTES_PER_SECOND : kBytes;
  if (is_rate) return unit.find("cycle") != unit.npos ? v1::FIGURE_UNIT_HERTZ : kNumber;
  return unit == "ns" || unit.starts_with("nanosecond") ? v1::FIGURE_UNIT_NANOSECONDS : kNumber;
}

v1::Figure FigureOfMetric(std::string_view name, double value, const v1::MetricInfo* info) {
  v1::Figure figure;
  figure.set_label(ToUtf8(name.substr(0, kMaxMetricNameBytes)));
  // No id of the table holds "__".
  figure.set_id(IsMetricName(figure.label()) ? figure.label() : "other__" + figure.label());
  figure.add_metrics(figure.label());
  figure.set_unit(UnitOfMetric(name, info != nullptr ? info->unit() : ""));
  if (std::isfinite(value)) figure.set_value(value);
  const bool described = info != nullptr && !info->description().empty();
  if (described) {
    figure.set_definition(ToUtf8(info->description().substr(0, kMaxDescriptionBytes)));
  } else if (IsMetricName(name)) {
    figure.set_definition("The report does not describe it; `warpline metrics` may.");
  } else {
    figure.set_definition(
        "A row of the imported file, under the name that its profiler shows. That profiler's "
        "manual defines it.");
  }
  return figure;
}

// The metrics that a reader would miss: those asked for by name, unless a figure shows their very
// value, and those of no set, unless a figure comes from them.
std::vector<std::string_view> OtherMetrics(const Trace& trace, const Figures& figures,
                                           const v1::KernelAnalysis& analysis) {
  static const std::vector<std::string> of_sets = MetricsOfSet("full");
  std::set<std::string_view> used;
  std::set<std::string_view> shown;
  for (const v1::FigureSection& section : analysis.sections()) {
    for (const v1::Figure& figure : section.figures()) {
      used.insert(figure.metrics().begin(), figure.metrics().end());
      if (figure.metrics_size() != 1) continue;
      const double value = figures.metrics().at(figure.metrics(0));
      if (!figure.has_value() || figure.value() == value) shown.insert(figure.metrics(0));
    }
  }
  for (const v1::Occupancy::Limit& limit : analysis.occupancy().limits()) {
    const Reading& given = figures.Read(FigureById("limit_" + limit.resource()));
    used.insert(given.metrics.begin(), given.metrics.end());
  }
  const bool imported = !trace.origin.tool().empty();
  std::vector<std::string_view> others;
  for (const auto& [name, value] : figures.metrics()) {
    const bool by_name = !imported && trace.metrics.contains(std::string(name));
    const bool of_a_set = !imported && std::ranges::count(of_sets, name) > 0;
    if (by_name ? !shown.contains(name) : !used.contains(name) && !of_a_set) others.push_back(name);
  }
  std::ranges::sort(others);
  return others;
}

void AddOtherSection(const Trace& trace, const Figures& figures, v1::KernelAnalysis* analysis) {
  std::vector<std::string_view> others = OtherMetrics(trace, figures, *analysis);
  if (others.empty()) return;
  if (others.size() > kMaxOtherFigures) {
    analysis->add_notes(Format("Of {} other metrics, the first {} are listed.",
                               FormatCount(others.size()), FormatCount(kMaxOtherFigures)));
    others.resize(kMaxOtherFigures);
  }
  v1::FigureSection* section = analysis->add_sections();
  section->set_id("other");
  section->set_title("Other metrics");
  for (const std::string_view name : others) {
    *section->add_figures() =
        FigureOfMetric(name, figures.metrics().at(name), InfoOfMetric(trace, name));
  }
}

}  // namespace

void AddSections(const Trace& trace, const Figures& figures, v1::KernelAnalysis* analysis) {
  for (const SectionKind& kind : FigureTable()) {
    v1::FigureSection section;
    for (const FigureKind& figure_kind : kind.figures) {
      if (auto figure = figures.Show(figure_kind)) *section.add_figures() = *std::move(figure);
    }
    if (section.figures().empty()) continue;
    section.set_id(kind.id);
    section.set_title(kind.title);
    section.set_bars(kind.bars);
    if (kind.bars) SortBars(&section);
    *analysis->add_sections() = std::move(section);
  }
  AddOtherSection(trace, figures, analysis);
}

void AddMemoryChart(const Figures& figures, v1::KernelAnalysis* analysis) {
  struct FlowKind {
    const char* from;
    const char* to;
    const char* amount;
  };
  struct UnitKind {
    const char* id;
    const char* label;
    const char* hit_rate = nullptr;
    const char* busy = nullptr;
  };
  static constexpr auto kFlows = std::to_array<FlowKind>({
      {"global", "kernel", "global_load_requests"},
      {"kernel", "global", "global_store_requests"},
      {"local", "kernel", "local_load_requests"},
      {"kernel", "local", "local_store_requests"},
      {"shared", "kernel", "shared_load_requests"},
      {"kernel", "shared", "shared_store_requests"},
      {"l1", "global", "global_load_bytes"},
      {"global", "l1", "global_store_bytes"},
      {"l1", "local", "local_load_bytes"},
      {"local", "l1", "local_store_bytes"},
      {"l2", "l1", "l2_read"},
      {"l1", "l2", "l2_written"},
      {"dram", "l2", "dram_read"},
      {"l2", "dram", "dram_written"},
  });
  static constexpr auto kUnits = std::to_array<UnitKind>({
      {"kernel", "Kernel"},
      {"global", "Global"},
      {"local", "Local"},
      {"shared", "Shared"},
      {"l1", "L1 cache", "l1_hit_rate", "l1_throughput"},
      {"l2", "L2 cache", "l2_hit_rate", "l2_throughput"},
      {"dram", "DRAM", nullptr, "dram_throughput"},
  });
  const auto show = [&](const char* id) {
    return id != nullptr ? figures.Show(FigureById(id)) : std::nullopt;
  };
  v1::MemoryChart chart;
  for (const FlowKind& kind : kFlows) {
    std::optional<v1::Figure> amount = show(kind.amount);
    if (!amount) continue;
    v1::MemoryChart::Flow* flow = chart.add_flows();
    flow->set_from(kind.from);
    flow->set_to(kind.to);
    *flow->mutable_amount() = *std::move(amount);
  }
  if (chart.flows().empty() && !show("l1_hit_rate") && !show("l2_hit_rate")) return;
  for (const UnitKind& kind : kUnits) {
    v1::MemoryChart::Unit* unit = chart.add_units();
    unit->set_id(kind.id);
    unit->set_label(kind.label);
    if (auto hit_rate = show(kind.hit_rate)) *unit->mutable_hit_rate() = *std::move(hit_rate);
    if (auto busy = show(kind.busy)) *unit->mutable_busy() = *std::move(busy);
  }
  *analysis->mutable_memory() = std::move(chart);
}

void AddRoofline(const Figures& figures, v1::KernelAnalysis* analysis) {
  v1::Roofline roofline;
  roofline.set_peak_bytes_per_second(figures["dram_peak"].value_or(0));
  const double bytes = figures["dram_bytes"].value_or(0);
  for (const char* name : {"FP32", "FP64", "FP16", "Tensor"}) {
    const std::string id = Lowercase(name);
    const double peak = figures[id + "_peak"].value_or(0);
    if (peak <= 0) continue;
    v1::Roofline::Precision* precision = roofline.add_precisions();
    precision->set_name(name);
    precision->set_peak_flops(peak);
    const double rate = figures[id + "_rate"].value_or(0);
    if (rate <= 0) continue;
    precision->set_at_most(id == "fp16");
    precision->set_flops(rate);
    if (bytes >= 1) precision->set_flop_per_byte(figures[id + "_operations"].value_or(0) / bytes);
  }
  if (roofline.peak_bytes_per_second() > 0 && !roofline.precisions().empty()) {
    *analysis->mutable_roofline() = std::move(roofline);
  }
}

}  // namespace warpline::server::kernels
