// What a rule is given and what it gives back. A finding is a file in rules/ and a line in
// judge.cc. docs/kernels.md lists the thresholds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/text.h"
#include "server/analysis/kernels/figures.h"

namespace warpline::server::kernels {

// Throughputs, in percent of the peak. Below the first a unit does not limit the kernel.
constexpr double kBusyPercent = 60;
constexpr double kNearLimitPercent = 80;

struct Case {
  // 0 if it is unknown, for the tests that an unknown figure is to fail.
  double OrZero(std::string_view id) const { return figures[id].value_or(0); }
  // Of compute and memory, the higher throughput.
  double Busiest() const;
  // Whether DRAM is busy, and busier than the rest of the memory system.
  bool DramLimits() const;
  // A count, for each cycle of each multiprocessor: what it weighs against the kernel's duration.
  std::optional<double> PerCycle(double count) const;

  const Figures& figures;
  std::string_view name;
  const v1::Gpu& gpu;
  const v1::KernelLaunch& launch;
  v1::Bound bound;
};

struct Fault {
  std::string title;
  std::string evidence;
  std::string advice;
  // Roughly the share of the kernel's time that a cure could save. It only orders the findings.
  double weight = 0;
  // The stall reasons whose samples show where it is.
  std::vector<std::string_view> stalls;
};

std::optional<Fault> FindUncoalesced(const Case& seen);
std::optional<Fault> FindFp64(const Case& seen);
std::optional<Fault> FindSmallGrid(const Case& seen);
std::optional<Fault> FindLowOccupancy(const Case& seen);
std::optional<Fault> FindBankConflicts(const Case& seen);
std::optional<Fault> FindDivergence(const Case& seen);
std::optional<Fault> FindRegisterSpills(const Case& seen);
std::optional<Fault> FindLowCacheHitRate(const Case& seen);
std::optional<Fault> FindLowIlp(const Case& seen);
std::optional<Fault> FindTensorCoresUnused(const Case& seen);

// The known figure of a section with the highest value; null if there is none.
const FigureKind* LargestOf(const Figures& figures, std::string_view section);

// "12.5%", "89%", "1,024" and "2.00 MiB".
std::string Percent(double percent);
std::string Count(double count);
std::string Bytes(double bytes);

}  // namespace warpline::server::kernels
