// pipeline_create_sum, pipeline_state and shader_stats: what each pipeline is, and cost to make.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/deadline.h"
#include "common/text.h"
#include "server/analysis/pipelines/details.h"
#include "server/analysis/stats/tables.h"

namespace warpline::server::stats {
namespace {

// In order of name. Under a filter, those that the chosen events created or used.
std::vector<const v1::Pipeline*> ChosenPipelines(const EventSelection& selection) {
  const Trace& trace = selection.trace();
  std::set<uint64_t> keys;
  if (!selection.is_everything() && !trace.pipelines.empty()) {
    for (const v1::TrackKind kind :
         {v1::TRACK_KIND_COMPILATION, v1::TRACK_KIND_STREAM, v1::TRACK_KIND_DRAWS}) {
      selection.ForEach(kind, [&](const Slice& slice) {
        keys.insert(trace.LabelOf(slice).graphics().pipeline());
      });
      CheckDeadline();
    }
  }
  std::vector<const v1::Pipeline*> pipelines;
  for (const auto& [key, pipeline] : trace.pipelines) {
    if (selection.is_everything() || keys.contains(key)) pipelines.push_back(&pipeline);
  }
  std::ranges::stable_sort(pipelines, {}, &v1::Pipeline::name);
  return pipelines;
}

// The key is text, since JSON's readers round numbers of 64 bits.
void AddPipelineColumns(Table* table) {
  table->AddColumn("Pipeline", "name", v1::UNIT_TEXT);
  table->AddColumn("Key", "key", v1::UNIT_TEXT, 2);
}

Cells& WritePipelineCells(const v1::Pipeline& pipeline, Cells& cells) {
  return cells.Text(pipeline.name()).Text(std::to_string(pipeline.key()));
}

std::string ShaderInBrief(const v1::Shader& shader) {
  std::vector<std::string> facts = {shader.entry_point()};
  if (!shader.name().empty()) facts[0] += " in " + shader.name();
  if (shader.workgroup_size_size() == 3) {
    facts.push_back(Format("workgroup {}x{}x{}", shader.workgroup_size(0), shader.workgroup_size(1),
                           shader.workgroup_size(2)));
  }
  if (!shader.hash().empty()) {
    facts.push_back(Format("SPIR-V {} of {} bytes", shader.hash(), shader.code_bytes()));
  }
  return Join(facts, ", ");
}

// A shader, a shader's constant, or a setting.
struct PipelineStateRow {
  const v1::Pipeline* pipeline;
  const v1::Shader* shader;
  const v1::Setting* setting;
};

struct ShaderStatisticRow {
  const v1::Pipeline* pipeline;
  const v1::Executable* executable;
  const v1::ShaderStatistic* statistic;
};

struct PipelineCreationRow {
  std::string_view name;
  Spread spread;
  int64_t batched = 0;
};

}  // namespace

Result<Table> PipelineCreationSummary(const EventSelection& selection) {
  const Trace& trace = selection.trace();
  struct Creations {
    std::vector<int64_t> times_ns;
    int64_t batched = 0;
  };
  std::map<std::string_view, Creations> by_name;
  selection.ForEach(v1::TRACK_KIND_COMPILATION, [&](const Slice& slice) {
    Creations& creations = by_name[trace.NameOf(slice)];
    creations.times_ns.push_back(CreationTimeOf(slice));
    if (slice.value > 1) ++creations.batched;
  });
  std::vector<PipelineCreationRow> rows;
  double whole_ns = 0;
  for (auto& [name, creations] : by_name) {
    rows.push_back({name, SpreadOf(std::move(creations.times_ns)), creations.batched});
    whole_ns += static_cast<double>(rows.back().spread.total);
  }
  std::ranges::stable_sort(rows, [](const PipelineCreationRow& a, const PipelineCreationRow& b) {
    return a.spread.total > b.spread.total;
  });

  Table table;
  table.AddColumn("Time (%)", "time_percent", v1::UNIT_PERCENT);
  table.AddColumn("Total Time (ns)", "total_ns", v1::UNIT_NANOSECONDS);
  table.AddColumn("Pipelines", "count", v1::UNIT_COUNT);
  table.AddColumn("In Batches", "batched_count", v1::UNIT_COUNT, 2);
  table.AddSpreadColumns("", "", v1::UNIT_NANOSECONDS, 1, 3);
  table.AddColumn("Name", "name", v1::UNIT_TEXT);
  if (std::ranges::any_of(rows, [](const PipelineCreationRow& row) { return row.batched > 0; })) {
    table.AddNote("Pipelines that one call created, as a batch, share its time equally.");
  }
  table.SetRows(std::move(rows), [whole_ns](const PipelineCreationRow& row, Cells cells) {
    cells.Percent(row.spread.total, whole_ns).Integer(row.spread.total).Integer(row.spread.count);
    cells.Integer(row.batched).SpreadCells(row.spread).Text(row.name);
  });
  return table;
}

Result<Table> PipelineState(const EventSelection& selection) {
  std::vector<PipelineStateRow> rows;
  for (const v1::Pipeline* pipeline : ChosenPipelines(selection)) {
    for (const v1::Shader& shader : pipeline->shaders()) {
      rows.push_back({pipeline, &shader, nullptr});
      for (const v1::Setting& constant : shader.constants()) {
        rows.push_back({pipeline, &shader, &constant});
      }
    }
    for (const v1::Setting& setting : pipeline->state()) {
      rows.push_back({pipeline, nullptr, &setting});
    }
  }

  Table table;
  AddPipelineColumns(&table);
  table.AddColumn("Group", "group", v1::UNIT_TEXT, 1);
  table.AddColumn("Setting", "setting", v1::UNIT_TEXT);
  table.AddColumn("Value", "value", v1::UNIT_TEXT);
  table.SetRows(std::move(rows), [](const PipelineStateRow& row, Cells cells) {
    WritePipelineCells(*row.pipeline, cells);
    if (row.shader == nullptr) {
      cells.Text(row.setting->group()).Text(row.setting->name()).Text(row.setting->value());
    } else if (row.setting == nullptr) {
      cells.Text("Shaders").Text(row.shader->stage()).Text(ShaderInBrief(*row.shader));
    } else {
      cells.Text("Shaders").Text(
          Format("{} constant {}", row.shader->stage(), row.setting->name()));
      cells.Text(row.setting->value());
    }
  });
  return table;
}

Result<Table> ShaderStatistics(const EventSelection& selection) {
  const std::vector<const v1::Pipeline*> pipelines = ChosenPipelines(selection);
  std::vector<ShaderStatisticRow> rows;
  for (const v1::Pipeline* pipeline : pipelines) {
    for (const v1::Executable& executable : pipeline->executables()) {
      for (const v1::ShaderStatistic& statistic : executable.statistics()) {
        rows.push_back({pipeline, &executable, &statistic});
      }
    }
  }

  Table table;
  AddPipelineColumns(&table);
  table.AddColumn("Executable", "executable", v1::UNIT_TEXT);
  table.AddColumn("Stages", "stages", v1::UNIT_TEXT, 3);
  table.AddColumn("Subgroup Size", "subgroup_size", v1::UNIT_COUNT, 3);
  table.AddColumn("Statistic", "statistic", v1::UNIT_TEXT);
  table.AddColumn("Value", "value", v1::UNIT_COUNT);
  table.AddColumn("Description", "description", v1::UNIT_TEXT, 4);
  if (rows.empty() && !pipelines.empty()) {
    table.AddNote(
        "The driver gave no shader statistics. They need VK_KHR_pipeline_executable_properties.");
  }
  table.SetRows(std::move(rows), [](const ShaderStatisticRow& row, Cells cells) {
    WritePipelineCells(*row.pipeline, cells).Text(row.executable->name());
    cells.Text(Join(row.executable->stages(), ", "));
    cells.IntegerUnlessZero(row.executable->subgroup_size()).Text(row.statistic->name());
    const double value = row.statistic->value();
    if (std::abs(value) <= 0x1p53 && value == std::trunc(value)) {
      cells.Integer(static_cast<int64_t>(value));
    } else {
      cells.Real(value);
    }
    cells.Text(row.statistic->description());
  });
  return table;
}

}  // namespace warpline::server::stats
