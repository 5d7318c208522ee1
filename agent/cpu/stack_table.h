#pragma once

#include <unordered_map>

#include "agent/cpu/frame.h"
#include "common/report/writer.h"

namespace warpline::agent {

// Gives call stacks their ids in a report. The frames that it has seen must outlive it.
class StackTable {
 public:
  explicit StackTable(ReportWriter* writer) : writer_(writer) {}

  // An incomplete stack is put under a frame that says so.
  uint32_t Intern(const CallStack& stack);

 private:
  uint32_t FrameId(const Frame* frame);

  ReportWriter* writer_;
  std::unordered_map<const Frame*, uint32_t> frame_ids_;
};

}  // namespace warpline::agent
