// Kernels whose counters a test chooses, in a trace that is built in memory.
#pragma once

#include <map>
#include <string>

#include "server/analysis/kernels/analyze.h"
#include "tests/support/unit.h"

namespace warpline::server::kernels {

using Counters = std::map<std::string, double>;

constexpr const char* kDurationNs = "gpu__time_duration.sum";
constexpr const char* kCompute = "sm__throughput.avg.pct_of_peak_sustained_elapsed";
constexpr const char* kMemory = "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed";
constexpr const char* kDram = "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed";
constexpr const char* kAchieved = "sm__warps_active.avg.pct_of_peak_sustained_active";
constexpr const char* kDramRead = "dram__bytes_read.sum";
constexpr const char* kDramWritten = "dram__bytes_write.sum";

inline std::string Stall(const std::string& reason) {
  return "smsp__average_warps_issue_stalled_" + reason + "_per_issue_active.ratio";
}

struct Shape {
  uint32_t blocks = 10'000;
  uint32_t threads = 256;
  uint32_t registers = 32;
  uint32_t shared_bytes = 0;
  uint32_t grid_y = 1;
};

// Of one process on an H100.
struct MeasuredTrace {
  MeasuredTrace() {
    trace.ending.emplace();
    trace.processes.emplace_back().set_pid(7);
    v1::Gpu& gpu = trace.gpus.emplace_back();
    gpu.set_name("NVIDIA H100");
    gpu.set_compute_major(9);
    gpu.set_multiprocessors(132);
  }

  uint32_t Text(const std::string& text) {
    const auto [entry, is_new] = ids.try_emplace(text, trace.strings.size());
    if (is_new) trace.strings.push_back(text);
    return entry->second;
  }

  uint32_t Label(const std::string& name, const Shape& shape = {}) {
    v1::Label& label = trace.labels.emplace_back();
    label.set_kind(v1::SLICE_KIND_KERNEL);
    label.set_name(Text(name));
    v1::KernelLaunch& launch = *label.mutable_launch();
    launch.set_grid_x(shape.blocks);
    launch.set_grid_y(shape.grid_y);
    launch.set_grid_z(1);
    launch.set_block_x(shape.threads);
    launch.set_block_y(1);
    launch.set_block_z(1);
    launch.set_registers_per_thread(shape.registers);
    launch.set_dynamic_shared_bytes(shape.shared_bytes);
    return trace.labels.size() - 1;
  }

  uint32_t Measure(uint32_t label, const Counters& counters) {
    v1::Measurement& measurement = trace.measurements.emplace_back();
    measurement.set_label(label);
    measurement.set_gpu(0);
    measurement.set_launch(trace.measurements.size() - 1);
    for (const auto& [name, value] : counters) {
      measurement.add_metrics(Text(name));
      measurement.add_values(value);
    }
    return label;
  }

  void Launch(uint32_t label, int64_t duration_ns) {
    if (trace.tracks.empty()) {
      trace.tracks.emplace_back().description.set_kind(v1::TRACK_KIND_STREAM);
      trace.tracks[0].description.set_gpu(0);
    }
    std::vector<Slice>& slices = trace.tracks[0].slices;
    const int64_t start_ns = slices.empty() ? 1 : slices.back().end_ns();
    slices.push_back({.start_ns = start_ns, .duration_ns = duration_ns, .label = label});
  }

  v1::KernelAnalysis Analyze(uint32_t label) const {
    v1::GetKernelRequest request;
    request.set_kernel(label);
    return Must(AnalyzeKernel(trace, request));
  }

  Trace trace;
  std::map<std::string, uint32_t> ids;
};

inline v1::KernelAnalysis AnalysisOf(const Counters& counters, const Shape& shape = {},
                                     const std::string& name = "work") {
  MeasuredTrace measured;
  return measured.Analyze(measured.Measure(measured.Label(name, shape), counters));
}

// Null if it is left out.
inline const v1::Figure* FigureIn(const v1::KernelAnalysis& analysis, std::string_view id) {
  for (const v1::FigureSection& section : analysis.sections()) {
    for (const v1::Figure& figure : section.figures()) {
      if (figure.id() == id) return &figure;
    }
  }
  return nullptr;
}

inline double ValueIn(const v1::KernelAnalysis& analysis, std::string_view id) {
  const v1::Figure* figure = FigureIn(analysis, id);
  if (figure == nullptr || !figure->has_value()) throw std::runtime_error("no " + std::string(id));
  return figure->value();
}

inline Texts FindingsOf(const v1::KernelRow& row) {
  Texts ids;
  for (const v1::KernelFinding& finding : row.findings()) ids.push_back(finding.id());
  return ids;
}

}  // namespace warpline::server::kernels
