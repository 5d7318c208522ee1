#pragma once

#include <optional>

#include "server/analysis/flame/call_tree.h"
#include "server/analysis/flame/function_table.h"
#include "server/analysis/flame/stack_time.h"

namespace warpline::server::flame {

// Finds the place of one trace's stacks in a tree. Each stack is walked once for each heading.
class StackMerger {
 public:
  // All must outlive it.
  StackMerger(const Trace* trace, const v1::GetFlameRequest* request, FunctionTable* functions,
              CallTree* tree);

  // Returns the node in which the time was spent.
  uint32_t Place(const StackTime& time);
  // At the end: gives each function that this trace brought its line with most time.
  void ChooseLines();

  bool IsIncomplete(uint32_t stack) const { return stacks_[stack].incomplete; }

 private:
  static constexpr uint32_t kUnset = UINT32_MAX;

  // A stack's node below a heading.
  struct Placed {
    uint32_t heading = kUnset;
    uint32_t node = 0;
  };
  struct StackFacts {
    bool has_python = false;
    bool incomplete = false;
    // With all its frames, and with Python's alone.
    std::array<Placed, 2> placed;
    double ns = 0;
  };

  uint32_t TextOf(uint32_t string);
  // What is the same in another run, which may have been built or started somewhere else.
  uint32_t FileNameOf(uint32_t string);
  uint32_t RelativePathOf(uint32_t string);
  uint32_t FunctionOf(uint32_t frame_id);
  uint32_t HeadingOf(const Links::ThreadId& thread);
  uint32_t NodeOf(uint32_t heading, uint32_t stack, bool python_only);

  const Trace& trace_;
  const v1::GetFlameRequest& request_;
  FunctionTable* functions_;
  CallTree* tree_;
  size_t earlier_functions_;
  std::vector<StackFacts> stacks_;
  // By string, and by frame.
  std::vector<uint32_t> texts_;
  std::vector<uint32_t> function_of_frame_;
  std::map<Links::ThreadId, std::string_view> thread_names_;
  std::optional<Links::ThreadId> thread_;
  uint32_t heading_ = CallTree::kRoot;
  std::vector<uint32_t> unplaced_;
};

}  // namespace warpline::server::flame
