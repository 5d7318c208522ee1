#include "agent/cpu/stack_table.h"

#include "common/report/names.h"

namespace warpline::agent {

uint32_t StackTable::FrameId(const Frame* frame) {
  const auto [known, added] = frame_ids_.try_emplace(frame);
  if (!added) return known->second;
  v1::Frame stored;
  stored.set_kind(frame->kind);
  stored.set_name(writer_->InternString(frame->name));
  stored.set_module(writer_->InternString(frame->module));
  stored.set_file(writer_->InternString(frame->file));
  stored.set_line(frame->line);
  return known->second = writer_->InternFrame(stored);
}

uint32_t StackTable::Intern(const CallStack& stack) {
  static const Frame kMissing = {.kind = v1::FRAME_KIND_MISSING, .name = kIncompleteStackName};
  uint32_t id = stack.complete ? 0 : writer_->InternStack(0, FrameId(&kMissing));
  for (size_t i = stack.frames.size(); i-- > 0;) {
    id = writer_->InternStack(id, FrameId(stack.frames[i]));
  }
  return id;
}

}  // namespace warpline::agent
