#include "agent/collector/vulkan/script_reader.h"

#include <cstdio>

namespace warpline::collector::vulkan {

using wire::WorkKind;

void ScriptReader::Read(const Script& script, const Source& source, const GpuClock& clock) {
  if (!script.whole) {
    if (source.wanted) CountLoss(wire::kLossLayerMemory, std::max<size_t>(script.steps.size(), 1));
    return;
  }
  Output output;
  output_ = &output;
  source_ = source;
  // Where each kind's next result is.
  std::array<size_t, kQueryKindCount> at{};
  at[kDrawStatistics] = script.queries[kTimestamp].count();
  at[kDispatchStatistics] = script.words() - script.queries[kDispatchStatistics].count();
  const char* names = script.names.data();
  for (const Step& step : script.steps) {
    const auto take = [&](bool has, QueryKind kind) -> const uint64_t* {
      if (!has) return nullptr;
      const size_t place = std::exchange(at[kind], at[kind] + WordsOf(kind));
      return source.results != nullptr && !step.overwritten ? source.results + place : nullptr;
    };
    const uint64_t* ticks = take(step.timed, kTimestamp);
    const uint64_t* statistics =
        take(step.counted, step.kind == WorkKind::kDraws ? kDrawStatistics : kDispatchStatistics);
    const int64_t time_ns = ticks != nullptr ? std::max(clock.ToNs(*ticks), Instant()) : 0;
    Take(step, {names, step.name_bytes}, time_ns, statistics);
    names += step.name_bytes;
  }
  output_ = nullptr;
}

void ScriptReader::Take(const Step& step, std::string_view name, int64_t time_ns,
                        const uint64_t* statistics) {
  switch (step.action) {
    case Step::kMark:
      return Advance(time_ns);
    case Step::kBeginBuffer:
      buffer_name_.Set(name);
      buffer_start_ns_ = 0;
      now_is_known_ = false;
      return;
    case Step::kEndBuffer: {
      // One whose step has an `amount` holds work, so it cannot have taken no time.
      const int64_t start_ns =
          buffer_start_ns_ == 0 && step.amount == 0 ? Instant() : buffer_start_ns_;
      Send({.kind = WorkKind::kCommandBuffer,
            .start_ns = start_ns,
            .end_ns = std::max(start_ns, now_ns_)},
           buffer_name_.text());
      now_is_known_ = false;
      return;
    }
    case Step::kBeginPass:
      return BeginPass(step, name);
    case Step::kEndPass:
      Advance(time_ns);
      pass_.work.end_ns = time_ns;
      Send(std::exchange(pass_.work, {.kind = WorkKind::kRenderPass}), pass_.name.text());
      return;
    case Step::kBeginLabel:
    case Step::kInsertLabel:
      if (!labels_.Push(step, name) && source_.wanted) CountLoss(wire::kLossUntimed);
      if (now_is_known_) labels_.Start(now_ns_, source_.correlation);
      if (step.action == Step::kInsertLabel) EndLabel(step.on_queue);
      return;
    case Step::kEndLabel:
      return EndLabel(step.on_queue);
    case Step::kWork:
      return AddWork(step, name, time_ns, statistics);
  }
}

void ScriptReader::Advance(int64_t time_ns) {
  now_is_known_ = time_ns != 0;
  if (time_ns == 0) return;
  now_ns_ = time_ns;
  if (buffer_start_ns_ == 0) buffer_start_ns_ = time_ns;
  labels_.Start(time_ns, source_.correlation);
}

void ScriptReader::BeginPass(const Step& step, std::string_view name) {
  pass_.work = {
      .kind = WorkKind::kRenderPass, .start_ns = now_is_known_ ? now_ns_ : 0, .size = step.size};
  pass_.name.Set(name);
  LabelStack::Label* label = labels_.Innermost();
  if (!name.empty() || label == nullptr) return;
  pass_.name = label->name;
  if (++label->passes == 1) return;
  constexpr int kRoomForNumber = 16;
  const std::string_view text = label->name.text();
  std::array<char, kMaxNameBytes + 1> numbered{};
  std::snprintf(numbered.data(), numbered.size(), "%.*s #%u",
                std::min<int>(text.size(), kMaxNameBytes - kRoomForNumber), text.data(),
                label->passes);
  pass_.name.Set(numbered.data());
}

void ScriptReader::AddWork(const Step& step, std::string_view name, int64_t time_ns,
                           const uint64_t* statistics) {
  wire::QueueWork work = {.kind = step.kind,
                          .has_statistics = static_cast<uint8_t>(statistics != nullptr),
                          .start_ns = now_is_known_ ? now_ns_ : 0,
                          .end_ns = time_ns,
                          .pipeline = step.pipeline,
                          .size = step.size,
                          .amount = step.amount};
  Advance(time_ns);
  if (step.kind != WorkKind::kDraws) {
    if (statistics != nullptr) work.statistics[0] = *statistics;
    const LabelStack::Label* label = labels_.Innermost();
    return Send(work, name, label != nullptr ? label->name.text() : std::string_view());
  }
  if (pass_.work.amount == 0) pass_.work.pass_pipeline = step.pipeline;
  pass_.work.amount += step.amount;
  if (!step.timed && source_.results != nullptr) {
    if (std::exchange(noted_untimed_draws_, true)) return;
    output_->Write(wire::Note{},
                   "Some draws have no time or statistics of their own, only their render pass's. "
                   "That is so in a pass with several views, and in a secondary command buffer "
                   "with SIMULTANEOUS_USE.");
    return;
  }
  if (statistics != nullptr)
    std::copy_n(statistics, work.statistics.size(), work.statistics.begin());
  work.pass_pipeline = pass_.work.pass_pipeline;
  work.size = pass_.work.size;
  Send(work, {}, pass_.name.text());
}

void ScriptReader::EndLabel(bool on_queue) {
  labels_.Pop(on_queue, [this](const LabelStack::Label& label, std::string_view path) {
    if (!source_.wanted) return;
    const int64_t start_ns = label.start_ns != 0 ? label.start_ns : Instant();
    const bool in_one_submission = label.start_ns == 0 || label.correlation == source_.correlation;
    const wire::QueueWork work = {.kind = WorkKind::kLabel,
                                  .name_bytes = static_cast<uint16_t>(path.size()),
                                  .queue = source_.queue,
                                  .correlation = in_one_submission ? source_.correlation : 0,
                                  .start_ns = start_ns,
                                  .end_ns = std::max(start_ns, now_ns_)};
    output_->Write(work, path);
  });
}

void ScriptReader::Send(wire::QueueWork work, std::string_view name, std::string_view pass) {
  if (!source_.wanted) return;
  if (work.start_ns == 0 || work.end_ns == 0) return CountLoss(wire::kLossUntimed);
  work.name_bytes = name.size();
  work.queue = source_.queue;
  work.correlation = source_.correlation;
  output_->Write(work, pass, name);
}

void ScriptReader::Close() {
  Output output;
  output_ = &output;
  for (size_t open = labels_.size(); open > 0; --open) {
    EndLabel(false);
    EndLabel(true);
  }
  output_ = nullptr;
}

}  // namespace warpline::collector::vulkan
