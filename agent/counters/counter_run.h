#pragma once

#include <memory>

#include "agent/counters/counter_job.h"
#include "agent/counters/disassembler.h"

namespace warpline::agent {

// Steers the executions of a counter run, each by what those before it found.
class CounterRun {
 public:
  // In a process: kernels and shapes without a launch count, and launches with one.
  static constexpr uint32_t kMaxShapes = 256;
  static constexpr uint32_t kMaxLaunches = 10'000;

  using Warn = std::function<void(const std::string&)>;

  // `report` is the path of `writer`'s file. What goes to `warn` goes to the report as well.
  CounterRun(const v1::RunSpec* spec, KernelPattern pattern, ReportWriter* writer,
             std::string report, std::optional<Disassembler> disassembler, Warn warn);

  // What each execution does, in order.
  static std::vector<wire::Mode> ModesOf(const v1::CounterSpec& spec);

  // Prepares an execution that counts or samples. Null, with a warning, if it would have nothing
  // to do. The job lasts until the next call.
  CounterJob* Begin(wire::Mode mode);
  // Writes what the job found. Disassembly stops once `cancelled` returns true.
  void End(const std::function<bool()>& cancelled);

 private:
  void Alert(const std::string& warning);
  bool ChooseHotKernels();
  void SetSelection(CounterJob* job);
  void SetMetrics(CounterJob* job);
  void WriteSamples(const std::function<bool()>& cancelled);

  const v1::RunSpec* spec_;
  ReportWriter* writer_;
  std::string report_;
  std::optional<Disassembler> disassembler_;
  Warn warn_;
  Selection selection_;
  std::unique_ptr<CounterJob> job_;
};

}  // namespace warpline::agent
