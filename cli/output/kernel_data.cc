#include "cli/output/kernel_data.h"

#include <cmath>

#include "cli/output/kernel_text.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "common/json.h"

namespace warpline::cli {
namespace {

std::string NumberOrNull(bool known, double value) {
  return known && std::isfinite(value) ? Format("{}", value) : "null";
}

template <typename Visit>
void ForEachFigure(const v1::KernelAnalysis& analysis, const KernelParts& parts, Visit visit) {
  for (const v1::FigureSection& section : analysis.sections()) {
    if (!parts.Has(section.id())) continue;
    for (const v1::Figure& figure : section.figures()) visit(section, figure);
  }
}

void AddFiguresAsJson(const v1::KernelAnalysis& analysis, const KernelParts& parts,
                      JsonObject* json) {
  JsonObject values;
  JsonObject baselines;
  JsonObject definitions;
  ForEachFigure(analysis, parts, [&](const v1::FigureSection& section, const v1::Figure& figure) {
    values.Add(figure.id(), NumberOrNull(figure.has_value(), figure.value()));
    baselines.Add(figure.id(), NumberOrNull(figure.has_baseline(), figure.baseline()));
    if (!parts.explain) return;
    definitions.Add(figure.id(), JsonObject()
                                     .Add("section", JsonString(section.id()))
                                     .AddFields(figure, {"id", "value", "baseline"})
                                     .Text());
  });
  json->Add("figures", values.Text());
  if (analysis.kernel().has_baseline()) json->Add("baseline_figures", baselines.Text());
  if (parts.explain) json->Add("definitions", definitions.Text());
}

// Names stand in place of the positions that the API gives.
JsonObject SourceAsJson(const v1::KernelSource& source, bool with_sass) {
  const SourceLines files(source);
  const auto stalls_of = [&](const auto& place) {
    JsonObject stalls;
    for (const v1::KernelSource::Stall& stall : place.stalls()) {
      if (stall.reason() >= static_cast<uint32_t>(source.reasons_size())) continue;
      stalls.Add(source.reasons(static_cast<int>(stall.reason())).id(),
                 std::to_string(stall.samples()));
    }
    return stalls.Text();
  };
  JsonObject reasons;
  for (const v1::KernelSource::Reason& reason : source.reasons()) {
    reasons.Add(reason.id(), std::to_string(reason.samples()));
  }
  std::vector<std::string> lines;
  for (const v1::KernelSource::Line& line : source.lines()) {
    const auto text = files.TextOf(line.file(), line.line());
    lines.push_back(JsonObject()
                        .Add("file", JsonString(files.PathOf(line.file())))
                        .AddFields(line, {"file", "stalls"})
                        .Add("text", text ? JsonString(*text) : "null")
                        .Add("stalls", stalls_of(line))
                        .Text());
  }
  JsonObject json;
  json.AddFields(source, {"reasons", "lines", "files", "functions", "instructions"})
      .Add("stalls", reasons.Text())
      .Add("lines", JsonArray(lines));
  if (!with_sass) return json;
  std::vector<std::string> instructions;
  for (const v1::KernelSource::Instruction& one : source.instructions()) {
    const bool named = one.function() < static_cast<uint32_t>(source.functions_size());
    instructions.push_back(
        JsonObject()
            .Add("function",
                 named ? JsonString(source.functions(static_cast<int>(one.function()))) : "null")
            .Add("file", one.has_file() ? JsonString(files.PathOf(one.file())) : "null")
            .AddFields(one, {"function", "file", "stalls"})
            .Add("stalls", stalls_of(one))
            .Text());
  }
  return json.Add("instructions", JsonArray(instructions));
}

}  // namespace

JsonObject KernelRowAsJson(const v1::KernelRow& kernel) {
  const std::string bound = BoundWord(kernel.bound());
  return JsonObject()
      .AddFields(kernel, {"bound", "baseline"})
      .Add("bound", bound.empty() ? "null" : JsonString(bound))
      .Add("baseline", kernel.has_baseline() ? KernelRowAsJson(kernel.baseline()).Text() : "null");
}

JsonObject KernelAsJson(const v1::KernelAnalysis& analysis, const KernelParts& parts) {
  JsonObject json = KernelRowAsJson(analysis.kernel());
  if (analysis.sections().empty() && analysis.launches().empty()) return json;
  AddFiguresAsJson(analysis, parts, &json);
  if (parts.Has("occupancy")) {
    json.Add("occupancy",
             analysis.has_occupancy() ? JsonObject(analysis.occupancy()).Text() : "null");
  }
  if (parts.Has("roofline")) {
    json.Add("roofline", analysis.has_roofline() ? JsonObject(analysis.roofline()).Text() : "null");
  }
  if (parts.Has("source") || parts.sass) {
    json.Add("source",
             analysis.has_source() ? SourceAsJson(analysis.source(), parts.sass).Text() : "null");
  }
  return json.Add("shown_launch", NumberOrNull(!analysis.launches().empty(), analysis.launch()))
      .AddFields(analysis,
                 {"kernel", "launch", "sections", "memory", "occupancy", "roofline", "source"});
}

KernelCsv::KernelCsv(bool with_baseline) : with_baseline_(with_baseline) {
  // A report without kernels still has the headings.
  AddRow({});
  table_.clear_rows();
}

void KernelCsv::Set(const std::string& column, std::string_view text) {
  const auto [found, is_new] = columns_.emplace(column, table_.columns_size());
  if (is_new) table_.add_columns()->set_title(Printable(column));
  v1::Row& row = *table_.mutable_rows()->rbegin();
  while (row.cells_size() <= found->second) row.add_cells();
  row.mutable_cells(found->second)->set_text(Printable(text));
}

// As text, since a table's real numbers keep only one decimal.
void KernelCsv::SetNumber(const std::string& column, bool known, double value) {
  Set(column, known && std::isfinite(value) ? Format("{}", value) : "");
}

void KernelCsv::AddRow(const v1::KernelRow& kernel) {
  const auto extent = [](uint32_t x, uint32_t y, uint32_t z) {
    return x == 0 ? "" : Format("{}x{}x{}", x, y, z);
  };
  const v1::KernelLaunch& launch = kernel.launch();
  std::vector<std::string_view> findings;
  for (const v1::KernelFinding& finding : kernel.findings()) findings.emplace_back(finding.id());
  table_.add_rows();
  Set("name", kernel.name());
  Set("grid", extent(launch.grid_x(), launch.grid_y(), launch.grid_z()));
  Set("block", extent(launch.block_x(), launch.block_y(), launch.block_z()));
  Set("gpu", kernel.gpu());
  Set("bound", BoundWord(kernel.bound()));
  Set("findings", Join(findings, " "));
  Set("traced_launches", std::to_string(kernel.traced_launches()));
  Set("traced_ns", std::to_string(kernel.traced_ns()));
  Set("measured_launches", std::to_string(kernel.measured_launches()));
  SetNumber("time_percent", kernel.has_time_percent(), kernel.time_percent());
  SetNumber("duration_ns", kernel.has_duration_ns(), kernel.duration_ns());
  if (with_baseline_) {
    const v1::KernelRow& old = kernel.baseline();
    const bool is_alike = (old.measured_launches() > 0) == (kernel.measured_launches() > 0);
    SetNumber("baseline_duration_ns", is_alike && old.has_duration_ns(), old.duration_ns());
    const v1::DurationChange& change = kernel.change();
    SetNumber("change_percent", change.baseline_ns() > 0,
              100 * (change.duration_ns() / change.baseline_ns() - 1));
  }
  SetNumber("compute_percent", kernel.has_compute_percent(), kernel.compute_percent());
  SetNumber("memory_percent", kernel.has_memory_percent(), kernel.memory_percent());
  SetNumber("dram_percent", kernel.has_dram_percent(), kernel.dram_percent());
  SetNumber("achieved_occupancy_percent", kernel.has_achieved_occupancy_percent(),
            kernel.achieved_occupancy_percent());
  SetNumber("theoretical_occupancy_percent", kernel.has_theoretical_occupancy_percent(),
            kernel.theoretical_occupancy_percent());
  Set("occupancy_limiter", kernel.occupancy_limiter());
  Set("occupancy_limiters", Join(kernel.occupancy_limiters(), " "));
  Set("checked", kernel.checked() ? "true" : "false");
}

void KernelCsv::Add(const v1::KernelAnalysis& analysis, const KernelParts& parts) {
  AddRow(analysis.kernel());
  ForEachFigure(analysis, parts, [&](const v1::FigureSection&, const v1::Figure& figure) {
    SetNumber(figure.id(), figure.has_value(), figure.value());
    if (with_baseline_)
      SetNumber("baseline_" + figure.id(), figure.has_baseline(), figure.baseline());
  });
}

std::string KernelCsv::Text() {
  for (v1::Row& row : *table_.mutable_rows()) {
    while (row.cells_size() < table_.columns_size()) row.add_cells();
  }
  return TableAsCsv(table_);
}

}  // namespace warpline::cli
