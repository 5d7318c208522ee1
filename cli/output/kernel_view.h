// How the inside of kernels is printed for people.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "warpline/v1/kernels.pb.h"

namespace warpline::cli {

// Which parts of a kernel's analysis are wanted.
struct KernelParts {
  // Those of FigureSection, and two more.
  static constexpr auto kSections = std::to_array<const char*>(
      {"speed_of_light", "memory", "pipes", "instructions", "arithmetic", "scheduler", "stalls",
       "occupancy", "launch", "other", "roofline", "source"});

  bool Has(std::string_view section) const {
    return sections.empty() || std::ranges::count(sections, section) > 0;
  }

  // Empty means all.
  std::vector<std::string> sections;
  bool sass = false;
  bool explain = false;
};

// ---- kernel_list_view.cc

std::string KernelTableAsText(const v1::ListKernelsResponse& list, size_t width);
// Each measured kernel's verdict and findings.
std::string VerdictsAsText(const v1::ListKernelsResponse& list, size_t width);
// How to see more of a kernel.
std::string NextStepAsText(const v1::ListKernelsResponse& list, const std::string& report,
                           size_t width);
std::string KernelsCommandLine(const std::string& report);

// ---- kernel_page_view.cc

std::string KernelPageAsText(const v1::KernelAnalysis& analysis, const KernelParts& parts,
                             size_t width);

// ---- kernel_source_view.cc

std::string KernelSourceAsText(const v1::KernelSource& source, const KernelParts& parts,
                               size_t width);

}  // namespace warpline::cli
