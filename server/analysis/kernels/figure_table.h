// Every figure of a kernel: what it means and how it follows from CUPTI's metrics. The sections,
// the charts and the findings all read these, and common/metric_sets.cc asks for what they need.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/analysis/kernels/formula.h"
#include "warpline/v1/kernels.pb.h"

namespace warpline::server::kernels {

enum class Shown {
  kAlways,
  // Not every chip has it, so it is left out where others would be "unavailable".
  kIfKnown,
  kIfNotZero,
  // A step towards other figures.
  kNever,
};

struct FigureRow {
  const char* id;
  const char* label;
  v1::FigureUnit unit;
  const char* suffix;
  // A name in it is a metric if it holds "__", a fact of the launch if it begins "launch.", and
  // otherwise another figure.
  const char* formula;
  const char* definition;
  Shown shown = Shown::kAlways;
};

// The table's parts, in figure_rows/.
std::span<const FigureRow> SpeedOfLightRows();
std::span<const FigureRow> MemoryRows();
std::span<const FigureRow> PipeRows();
std::span<const FigureRow> InstructionRows();
std::span<const FigureRow> ArithmeticRows();
std::span<const FigureRow> SchedulerRows();
std::span<const FigureRow> OccupancyRows();
std::span<const FigureRow> LaunchRows();

struct FigureKind {
  // Without a value.
  v1::Figure blank;
  Formula formula;
  Shown shown;
};

struct SectionKind {
  const char* id;
  const char* title;
  bool bars;
  std::vector<FigureKind> figures;
};

// In reading order.
const std::vector<SectionKind>& FigureTable();
// Throws std::logic_error if there is none.
const FigureKind& FigureById(std::string_view id);

inline bool IsMetricName(std::string_view name) { return name.find("__") != name.npos; }
inline bool IsLaunchFact(std::string_view name) { return name.starts_with("launch."); }

// For the rows.
constexpr v1::FigureUnit kNumber = v1::FIGURE_UNIT_NUMBER;
constexpr v1::FigureUnit kPercent = v1::FIGURE_UNIT_PERCENT;
constexpr v1::FigureUnit kBytes = v1::FIGURE_UNIT_BYTES;

}  // namespace warpline::server::kernels
