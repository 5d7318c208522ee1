#pragma once

#include "agent/collector/layers/output.h"
#include "agent/collector/vulkan/gpu_clock.h"
#include "agent/collector/vulkan/label_stack.h"

namespace warpline::collector::vulkan {

// Turns the scripts that one queue has run, in their order, into the agent's records.
class ScriptReader {
 public:
  struct Source {
    uint32_t queue = 0;
    uint32_t correlation = 0;
    int64_t submitted_ns = 0;
    // False outside the capture's window, where only the open labels are followed.
    bool wanted = false;
    // Script::words of them. Null if there are none, and the script's work is then lost.
    const uint64_t* results = nullptr;
  };

  void Read(const Script& script, const Source& source, const GpuClock& clock);
  // Ends the labels that the program left open.
  void Close();

 private:
  struct OpenPass {
    Name name;
    // Its times, size, draws and first pipeline.
    wire::QueueWork work{};
  };

  // `time_ns` is the step's timestamp, or 0.
  void Take(const Step& step, std::string_view name, int64_t time_ns, const uint64_t* statistics);
  void BeginPass(const Step& step, std::string_view name);
  void AddWork(const Step& step, std::string_view name, int64_t time_ns,
               const uint64_t* statistics);
  void EndLabel(bool on_queue);
  void Advance(int64_t time_ns);
  // Where to put something that took the GPU no time.
  int64_t Instant() const { return std::max(now_ns_, source_.submitted_ns); }
  // Counts it as lost if it lacks a time.
  void Send(wire::QueueWork work, std::string_view name, std::string_view pass = {});

  Source source_;
  // Set during Read and Close.
  Output* output_ = nullptr;
  // The last timestamp, and whether no untimed work has come since.
  int64_t now_ns_ = 0;
  bool now_is_known_ = false;
  Name buffer_name_;
  // 0 until the command buffer's first timestamp.
  int64_t buffer_start_ns_ = 0;
  OpenPass pass_;
  LabelStack labels_;
  bool noted_untimed_draws_ = false;
};

}  // namespace warpline::collector::vulkan
