#include "server/analysis/kernels/rule.h"

#include <algorithm>
#include <cmath>

#include "common/units.h"

namespace warpline::server::kernels {
namespace {

uint64_t Unsigned(double value) {
  return static_cast<uint64_t>(std::clamp(std::round(value), 0.0, 1e19));
}

}  // namespace

double Case::Busiest() const {
  return std::max(
      {OrZero("compute_throughput"), OrZero("memory_throughput"), OrZero("dram_throughput")});
}

bool Case::DramLimits() const {
  // L2 works for every byte of DRAM's, and may read a little higher.
  constexpr double kSlack = 5;
  return OrZero("dram_throughput") >= std::max(kBusyPercent, OrZero("memory_throughput") - kSlack);
}

std::optional<double> Case::PerCycle(double count) const {
  const double cycles = OrZero("all_sm_cycles");
  if (cycles <= 0) return std::nullopt;
  // Idle multiprocessors do not make the others' load lighter.
  return count / (cycles * std::clamp(figures["sm_active"].value_or(100), 0.1, 100.0) / 100);
}

const FigureKind* LargestOf(const Figures& figures, std::string_view section) {
  const FigureKind* largest = nullptr;
  for (const SectionKind& kind : FigureTable()) {
    if (kind.id != section) continue;
    for (const FigureKind& figure : kind.figures) {
      const Reading& reading = figures.Read(figure);
      if (reading.state != Reading::kKnown) continue;
      if (largest == nullptr || reading.value > figures.Read(*largest).value) largest = &figure;
    }
  }
  return largest;
}

std::string Percent(double percent) {
  std::string text =
      Format("{:.{}f}", percent, percent < 20 || (percent > 99 && percent < 100) ? 1 : 0);
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  return text + "%";
}

std::string Count(double count) { return FormatCount(Unsigned(count)); }
std::string Bytes(double bytes) { return FormatBytes(Unsigned(bytes)); }

}  // namespace warpline::server::kernels
