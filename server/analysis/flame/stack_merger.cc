#include "server/analysis/flame/stack_merger.h"

#include "common/deadline.h"
#include "common/report/names.h"
#include "server/trace/queues.h"
#include "server/trace/whereabouts.h"

namespace warpline::server::flame {
namespace {

constexpr const char* kNoStackName = "[no stack]";

}  // namespace

StackMerger::StackMerger(const Trace* trace, const v1::GetFlameRequest* request,
                         FunctionTable* functions, CallTree* tree)
    : trace_(*trace),
      request_(*request),
      functions_(functions),
      tree_(tree),
      earlier_functions_(functions->size()),
      stacks_(trace->stacks.size()),
      texts_(trace->strings.size(), kUnset),
      function_of_frame_(trace->frames.size(), kUnset) {
  for (size_t id = 1; id < stacks_.size(); ++id) {
    const Stack& stack = trace_.stacks[id];
    const v1::Frame& frame = trace_.frames[stack.frame];
    const StackFacts& caller = stacks_[stack.caller];
    stacks_[id].has_python = caller.has_python || frame.kind() == v1::FRAME_KIND_PYTHON;
    stacks_[id].incomplete =
        caller.incomplete || (frame.kind() == v1::FRAME_KIND_MISSING &&
                              trace_.strings[frame.name()] == kIncompleteStackName);
  }
  stacks_[0].incomplete = true;
  for (const Track& track : trace_.tracks) {
    const v1::Track& about = track.description;
    if (!IsThreadTrack(about)) continue;
    if (!about.name().empty()) thread_names_.try_emplace(ThreadOf(about), about.name());
  }
}

uint32_t StackMerger::Place(const StackTime& time) {
  if (request_.by_thread() && thread_ != time.thread) {
    thread_ = time.thread;
    heading_ = HeadingOf(time.thread);
  }
  const auto stack = static_cast<uint32_t>(time.slice->object);
  stacks_[stack].ns += time.ns;
  const bool python_only = request_.python_only() && stacks_[stack].has_python;
  const uint32_t node =
      stack == 0 ? tree_->Child(heading_, functions_->Find(v1::FRAME_KIND_MISSING, kNoStackName))
                 : NodeOf(heading_, stack, python_only);
  const v1::Label& label = trace_.LabelOf(*time.slice);
  if (label.kind() != v1::SLICE_KIND_OS_CALL || python_only ||
      (stack != 0 && trace_.frames[trace_.stacks[stack].frame].name() == label.name())) {
    return node;
  }
  // A call's stack is its caller's.
  const FunctionTable::Place call = {.kind = v1::FRAME_KIND_NATIVE, .name = TextOf(label.name())};
  return tree_->Child(node, functions_->Find(call, call));
}

void StackMerger::ChooseLines() {
  std::vector<double> frame_ns(trace_.frames.size());
  for (size_t id = stacks_.size() - 1; id > 0; --id) {
    stacks_[trace_.stacks[id].caller].ns += stacks_[id].ns;
    frame_ns[trace_.stacks[id].frame] += stacks_[id].ns;
  }
  std::vector<double> most_ns(functions_->size());
  for (size_t frame = 0; frame < frame_ns.size(); ++frame) {
    const uint32_t function = function_of_frame_[frame];
    const uint32_t line = trace_.frames[frame].line();
    if (function == kUnset || function < earlier_functions_ || line == 0) continue;
    if (frame_ns[frame] <= most_ns[function]) continue;
    most_ns[function] = frame_ns[frame];
    functions_->SetLine(function, line);
  }
}

uint32_t StackMerger::TextOf(uint32_t string) {
  if (texts_[string] == kUnset) texts_[string] = functions_->Text(trace_.strings[string]);
  return texts_[string];
}

uint32_t StackMerger::FileNameOf(uint32_t string) {
  const std::string_view path = trace_.strings[string];
  return functions_->Text(path.substr(path.rfind('/') + 1));
}

uint32_t StackMerger::RelativePathOf(uint32_t string) {
  const std::string_view path = trace_.strings[string];
  const std::string& directory = trace_.origin.directory();
  const bool inside = !directory.empty() && path.starts_with(directory) &&
                      path.substr(directory.size()).starts_with('/');
  return inside ? functions_->Text(path.substr(directory.size() + 1)) : TextOf(string);
}

uint32_t StackMerger::FunctionOf(uint32_t frame_id) {
  uint32_t& function = function_of_frame_[frame_id];
  if (function != kUnset) return function;
  CheckDeadlineAt(frame_id);
  const v1::Frame& frame = trace_.frames[frame_id];
  const uint32_t name = TextOf(frame.name());
  const uint32_t line = request_.by_line() ? frame.line() : 0;
  return function = functions_->Find(
             {frame.kind(), name, FileNameOf(frame.module()), RelativePathOf(frame.file()), line},
             {frame.kind(), name, TextOf(frame.module()), TextOf(frame.file()), line});
}

uint32_t StackMerger::HeadingOf(const Links::ThreadId& thread) {
  const v1::Process& process = trace_.processes[thread.first];
  const auto add = [&](uint32_t parent, std::string_view name, const char* unnamed,
                       const std::string& id) {
    std::string title(name.empty() ? unnamed : name);
    // Two runs share names, but not numbers.
    if (request_.baseline().empty()) title += " (" + id + ")";
    // A module that no frame has keeps it apart from a function of that name.
    const FunctionTable::Place shown = {.name = functions_->Text(title)};
    const FunctionTable::Place identity = {.name = shown.name, .module = kUnset};
    return tree_->Heading(parent, functions_->Find(identity, shown));
  };
  const bool is_main = thread.second == static_cast<uint32_t>(process.pid());
  return add(add(CallTree::kRoot, process.name(), "Process", IdOfProcess(trace_, process)),
             thread_names_[thread], is_main ? "Main thread" : "Thread",
             Format("tid {}", thread.second));
}

uint32_t StackMerger::NodeOf(uint32_t heading, uint32_t stack, bool python_only) {
  const size_t way = python_only ? 1 : 0;
  for (; stack != 0 && stacks_[stack].placed[way].heading != heading;
       stack = trace_.stacks[stack].caller) {
    unplaced_.push_back(stack);
  }
  uint32_t node = stack == 0 ? heading : stacks_[stack].placed[way].node;
  for (; !unplaced_.empty(); unplaced_.pop_back()) {
    const uint32_t frame = trace_.stacks[unplaced_.back()].frame;
    if (!python_only || trace_.frames[frame].kind() == v1::FRAME_KIND_PYTHON) {
      node = tree_->Child(node, FunctionOf(frame));
    }
    stacks_[unplaced_.back()].placed[way] = {heading, node};
  }
  return node;
}

}  // namespace warpline::server::flame
