#include "agent/collector/vulkan/recording.h"

#include "agent/collector/layers/output.h"
#include "agent/collector/vulkan/frames.h"
#include "agent/collector/vulkan/pipelines.h"
#include "common/clock.h"

namespace warpline::collector::vulkan {
namespace {

// What a report can hold in one slice.
constexpr uint32_t kMaxDrawsInRun = 0xFFFF;

bool InheritsOneView(const Device& device, const VkCommandBufferInheritanceInfo& info) {
  if (info.renderPass != VK_NULL_HANDLE) {
    return device.render_passes.Get(info.renderPass).has_one_view;
  }
  const auto* rendering = FindInChain<VkCommandBufferInheritanceRenderingInfo>(
      info.pNext, VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
  return rendering != nullptr && rendering->viewMask == 0;
}

}  // namespace

Recording::~Recording() {
  for (const QueryKind kind : kQueryKinds) {
    device_->queries.Return(kind, {borrowed_[kind].data(), borrowed_[kind].size()});
  }
}

void Recording::AfterBegin(const VkCommandBufferBeginInfo& info) {
  const wire::Options* options = LayerOptions();
  begin_ns_ = MonotonicNs();
  script_.Clear();
  shared_.Truncate();
  state_ = {};
  state_.simultaneous = (info.flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) != 0;
  state_.uses_queries =
      !IsPastCapture(begin_ns_) && (timing_.on_queue || (timing_.on_host && !state_.simultaneous));
  state_.counts_statistics = device_->counts_draws;
  state_.draws_in_run =
      options != nullptr && options->vulkan_options.time_draws ? 1 : kMaxDrawsInRun;
  if (state_.simultaneous && !shared_.Push({this, 0})) state_.uses_queries = false;
  if (!secondary_) return;
  if (info.pInheritanceInfo->pipelineStatistics != 0) state_.counts_statistics = false;
  if ((info.flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT) == 0) return;
  state_.in_pass = true;
  // It could be executed twice in one pass, where no query can be reset.
  state_.pass_allows_queries =
      !state_.simultaneous && InheritsOneView(*device_, *info.pInheritanceInfo);
}

void Recording::End() {
  EndRun();
  if (state_.has_timestamp && !state_.in_pass) CatchUp();
}

bool Recording::MayUseQueries() const {
  if (!state_.uses_queries || state_.suspended) return false;
  return !state_.in_pass || (state_.pass_allows_queries && !state_.delegates);
}

QueryRange Recording::TakeQuery(QueryKind kind) {
  if (!MayUseQueries()) return {};
  Vector<QueryRange>& pieces = borrowed_[kind];
  const size_t piece = state_.used[kind] / QueryStore::kPieceQueries;
  if (piece == pieces.size()) {
    if (!pieces.Reserve(piece + 1)) return {};
    const QueryRange more = device_->queries.Borrow(*device_, kind);
    if (more.count == 0) return {};
    (void)pieces.Push(more);
  }
  const uint32_t offset = state_.used[kind] % QueryStore::kPieceQueries;
  const QueryRange query = {pieces[piece].pool, pieces[piece].first + offset, 1};
  if (!script_.queries[kind].Add(query)) return {};
  ++state_.used[kind];
  return query;
}

QueryRange Recording::BeginStatistics(QueryKind kind) {
  if (!state_.counts_statistics || device_->program_counts_statistics) return {};
  const QueryRange query = TakeQuery(kind);
  if (query.count != 0) next().CmdBeginQuery(handle_, query.pool, query.first, 0);
  return query;
}

bool Recording::EndStatistics(const QueryRange& query) {
  if (query.count != 0) next().CmdEndQuery(handle_, query.pool, query.first);
  return query.count != 0;
}

bool Recording::WriteTimestamp() {
  const QueryRange query = TakeQuery(kTimestamp);
  state_.behind = query.count == 0;
  if (query.count == 0) return false;
  next().CmdWriteTimestamp(handle_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, query.pool, query.first);
  state_.has_timestamp = true;
  return true;
}

void Recording::CatchUp() {
  if (state_.behind && WriteTimestamp()) script_.Add({.timed = true});
}

void Recording::BeginPass(const Pass& pass) {
  if (!pass.resumes) {
    CatchUp();
    script_.Add({.action = Step::kBeginPass, .size = {pass.area.width, pass.area.height}},
                pass.name);
  }
  // Loading and clearing the attachments is not the first draw's doing.
  state_.behind = state_.in_pass = true;
  state_.pass_allows_queries = pass.has_one_view;
  state_.delegates = pass.delegates;
  state_.suspends = pass.suspends;
  state_.suspended = false;
}

void Recording::NextSubpass(bool delegates) {
  EndRun();
  state_.behind = true;
  state_.delegates = delegates;
}

void Recording::EndPass() { EndRun(); }

void Recording::AfterEndPass() {
  state_.in_pass = false;
  state_.suspended = state_.suspends;
  if (state_.suspended) return;
  script_.Add({.action = Step::kEndPass, .timed = WriteTimestamp()});
}

void Recording::Label(Step::Action action, const char* label) {
  EndRun();
  // The buffer may be about to resume a pass, so its first timestamp waits for a real command.
  if (state_.has_timestamp) CatchUp();
  const std::string_view text = BoundedText(label, kMaxNameBytes);
  script_.Add({.action = action, .is_frame = IsFrameLabel(text)}, text);
}

void Recording::Barrier() {
  if (state_.in_pass) return;
  if (!state_.has_timestamp) CatchUp();
  state_.behind = true;
}

void Recording::Bind(VkPipelineBindPoint point, VkPipeline pipeline) {
  if (point == VK_PIPELINE_BIND_POINT_GRAPHICS) {
    // Now, since the next draw may be a mesh draw by a command that the layer does not know.
    if (pipeline != state_.graphics || pipeline == VK_NULL_HANDLE) EndRun();
    state_.graphics = pipeline;
  }
  if (point == VK_PIPELINE_BIND_POINT_COMPUTE) state_.compute = pipeline;
  if (point == VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR) state_.rays = pipeline;
}

uint32_t Recording::PipelineAt(VkPipelineBindPoint point) const {
  return NumberOfPipeline(*device_,
                          point == VK_PIPELINE_BIND_POINT_COMPUTE ? state_.compute : state_.rays);
}

void Recording::Draw(bool mesh) {
  Run& run = state_.run;
  if (run.mesh != mesh || run.draws == state_.draws_in_run) EndRun();
  if (run.draws == 0) {
    CatchUp();
    // Vulkan forbids a mesh draw while vertices are being counted.
    run = {mesh, 0, mesh ? QueryRange{} : BeginStatistics(kDrawStatistics)};
  }
  ++run.draws;
}

void Recording::EndRun() {
  if (state_.run.draws == 0) return;
  const Run run = std::exchange(state_.run, {});
  const bool counted = EndStatistics(run.statistics);
  script_.Add({.action = Step::kWork,
               .kind = wire::WorkKind::kDraws,
               .timed = WriteTimestamp(),
               .counted = counted,
               .pipeline = NumberOfPipeline(*device_, state_.graphics),
               .amount = run.draws});
}

void Recording::BeginProgramsQuery() {
  if (device_->program_counts_statistics && state_.run.statistics.count != 0) EndRun();
}

Step Recording::BeginWork(wire::WorkKind kind, bool counted) {
  EndRun();
  CatchUp();
  work_statistics_ =
      counted && device_->counts_dispatches ? BeginStatistics(kDispatchStatistics) : QueryRange{};
  return {.action = Step::kWork, .kind = kind};
}

void Recording::AfterWork(Step step, std::string_view command) {
  step.counted = EndStatistics(work_statistics_);
  step.timed = WriteTimestamp();
  script_.Add(step, command);
}

void Recording::GiveUpEarlierResults(const Shared& earlier) {
  const Script& repeated = earlier.recording->script_;
  const size_t end = std::min(earlier.first_step + repeated.steps.size(), script_.steps.size());
  for (size_t i = earlier.first_step; i < end; ++i) script_.steps[i].overwritten = true;
  for (const QueryList& list : repeated.queries) {
    for (const QueryRange& range : list.ranges()) {
      next().CmdResetQueryPool(handle_, range.pool, range.first, range.count);
    }
  }
}

void Recording::Execute(const Recording& secondary) {
  EndRun();
  const State& theirs = secondary.state_;
  if (theirs.simultaneous && !state_.in_pass && !state_.suspended) CatchUp();
  const size_t first_step = script_.steps.size();
  for (const Shared& added : secondary.shared()) {
    if (added.recording->script_.words() == 0) continue;
    const Shared entry = {added.recording, first_step + added.first_step};
    Shared* earlier = std::find_if(shared_.begin(), shared_.end(), [&](const Shared& known) {
      return known.recording == added.recording;
    });
    if (earlier != shared_.end()) {
      GiveUpEarlierResults(std::exchange(*earlier, entry));
    } else if (!shared_.Push(entry)) {
      script_.whole = false;
    }
  }
  script_.Add(secondary.script_);
  if (secondary.script_.steps.empty()) return;
  state_.behind = theirs.behind;
  state_.has_timestamp |= theirs.has_timestamp;
  if (!state_.in_pass) state_.suspended = theirs.suspended;
}

}  // namespace warpline::collector::vulkan
