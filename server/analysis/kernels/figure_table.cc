#include "server/analysis/kernels/figure_table.h"

#include <stdexcept>

#include "common/text.h"
#include "server/analysis/kernels/stall_reasons.h"

namespace warpline::server::kernels {
namespace {

FigureKind KindOfRow(const FigureRow& row) {
  FigureKind kind = {{}, Formula::Parse(row.formula), row.shown};
  kind.blank.set_id(row.id);
  kind.blank.set_label(row.label);
  kind.blank.set_unit(row.unit);
  kind.blank.set_suffix(row.suffix);
  kind.blank.set_definition(row.definition);
  return kind;
}

std::vector<FigureKind> KindsOfRows(std::span<const FigureRow> rows) {
  std::vector<FigureKind> kinds;
  for (const FigureRow& row : rows) kinds.push_back(KindOfRow(row));
  return kinds;
}

std::vector<FigureKind> StallKinds() {
  std::vector<FigureKind> kinds;
  for (const StallReason& reason : StallReasons()) {
    const std::string id = Format("stall_{}", reason.id);
    const std::string formula = Format(
        "100 * smsp__average_warps_issue_stalled_{0}_per_issue_active.ratio / warp_cycles"
        " | smsp__warp_issue_stalled_{0}_per_warp_active.pct",
        reason.id);
    const std::string definition =
        Format("The share of warps' time in the state {}. {}", reason.id, reason.definition);
    kinds.push_back(
        KindOfRow({id.c_str(), reason.label, kPercent, "", formula.c_str(), definition.c_str(),
                   reason.on_every_chip ? Shown::kAlways : Shown::kIfKnown}));
  }
  return kinds;
}

}  // namespace

const std::vector<SectionKind>& FigureTable() {
  static const std::vector<SectionKind> table = {
      {"speed_of_light", "Speed of Light", false, KindsOfRows(SpeedOfLightRows())},
      {"memory", "Memory workload", false, KindsOfRows(MemoryRows())},
      {"pipes", "Compute workload by pipe", true, KindsOfRows(PipeRows())},
      {"instructions", "Instruction mix", true, KindsOfRows(InstructionRows())},
      {"arithmetic", "Arithmetic", false, KindsOfRows(ArithmeticRows())},
      {"scheduler", "Scheduler", false, KindsOfRows(SchedulerRows())},
      {"stalls", "Warp stalls", true, StallKinds()},
      {"occupancy", "Occupancy", false, KindsOfRows(OccupancyRows())},
      {"launch", "Launch", false, KindsOfRows(LaunchRows())},
  };
  return table;
}

const FigureKind& FigureById(std::string_view id) {
  static const TextMap<const FigureKind*> by_id = [] {
    TextMap<const FigureKind*> all;
    for (const SectionKind& section : FigureTable()) {
      for (const FigureKind& kind : section.figures) all.emplace(kind.blank.id(), &kind);
    }
    return all;
  }();
  const auto found = by_id.find(id);
  if (found == by_id.end()) throw std::logic_error(Format("there is no figure '{}'", id));
  return *found->second;
}

}  // namespace warpline::server::kernels
