#pragma once

#include "agent/collector/vulkan/device.h"
#include "agent/collector/vulkan/script.h"

namespace warpline::collector::vulkan {

// Follows the commands of one command buffer, puts queries among them, and keeps its script. The
// program records a buffer on one thread at a time, and so this needs no lock.
class Recording {
 public:
  // What a render pass instance, or a part of one, begins with.
  struct Pass {
    std::string_view name;
    VkExtent2D area{};
    bool has_one_view = false;
    // Its draws come from secondary command buffers, and this one may add nothing.
    bool delegates = false;
    // Of dynamic rendering. No command may come between two parts.
    bool resumes = false;
    bool suspends = false;
  };

  Recording(Device* device, VkCommandBuffer handle, Timing timing, bool secondary)
      : device_(device), handle_(handle), timing_(timing), secondary_(secondary) {}
  ~Recording();

  // The hooks call these before the program's command, unless the name says "after".
  void AfterBegin(const VkCommandBufferBeginInfo& info);
  void End();
  void BeginPass(const Pass& pass);
  void NextSubpass(bool delegates);
  void EndPass();
  void AfterEndPass();
  void Label(Step::Action action, const char* name);
  void Barrier();
  void Bind(VkPipelineBindPoint point, VkPipeline pipeline);
  void Draw(bool mesh);
  void BeginProgramsQuery();
  void Execute(const Recording& secondary);
  // For work outside render passes. With `counted`, the GPU counts its invocations.
  Step BeginWork(wire::WorkKind kind, bool counted = false);
  void AfterWork(Step step, std::string_view name = {});
  uint32_t PipelineAt(VkPipelineBindPoint point) const;

  Device& device() const { return *device_; }
  const DeviceFunctions& next() const { return device_->next; }
  const Script& script() const { return script_; }
  int64_t begin_ns() const { return begin_ns_; }
  bool is_in_pass() const { return state_.in_pass; }
  bool ends_suspended() const { return state_.suspended; }

  // A buffer that may be run again while it is pending, with the place of its steps in the script.
  struct Shared {
    const Recording* recording;
    size_t first_step;
  };
  // Of this one and those that it executes.
  std::span<const Shared> shared() const { return {shared_.data(), shared_.size()}; }

  Name name;

 private:
  // Consecutive draws with the pipeline that is bound.
  struct Run {
    bool mesh = false;
    uint32_t draws = 0;
    QueryRange statistics;
  };

  // All that begins anew with each recording.
  struct State {
    bool simultaneous = false;
    bool uses_queries = false;
    bool counts_statistics = false;
    uint32_t draws_in_run = 0;
    bool has_timestamp = false;
    // The GPU has had something to do since the last timestamp.
    bool behind = true;
    bool in_pass = false;
    bool pass_allows_queries = false;
    bool delegates = false;
    bool suspends = false;
    bool suspended = false;
    VkPipeline graphics = VK_NULL_HANDLE;
    VkPipeline compute = VK_NULL_HANDLE;
    VkPipeline rays = VK_NULL_HANDLE;
    Run run;
    // How many of the borrowed queries are in use.
    std::array<size_t, kQueryKindCount> used{};
  };

  bool MayUseQueries() const;
  // Empty if there is none to be had.
  QueryRange TakeQuery(QueryKind kind);
  QueryRange BeginStatistics(QueryKind kind);
  bool EndStatistics(const QueryRange& query);
  bool WriteTimestamp();
  // Makes the last timestamp stand for this moment.
  void CatchUp();
  void EndRun();
  void GiveUpEarlierResults(const Shared& earlier);

  Device* device_;
  VkCommandBuffer handle_;
  Timing timing_;
  bool secondary_;
  int64_t begin_ns_ = 0;
  State state_;
  // Between BeginWork and AfterWork.
  QueryRange work_statistics_;
  Script script_;
  Vector<Shared> shared_;
  // They stay with the buffer when it is recorded again.
  std::array<Vector<QueryRange>, kQueryKindCount> borrowed_;
};

}  // namespace warpline::collector::vulkan
