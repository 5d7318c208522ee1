#include "agent/cpu/python/python_process.h"

#include "agent/cpu/native/address_space.h"
#include "agent/cpu/python/stack_reader.h"
#include "agent/cpu/python/walker.h"

namespace warpline::agent {

struct PythonProcess::State {
  pid_t pid = 0;
  AddressSpace* space = nullptr;
  std::optional<uint64_t> searched_generation;
  PythonFramePool pool;
  std::optional<PythonStackReader> reader;
  std::string note;
  uint64_t torn_stacks = 0;

  void LookForInterpreter() {
    if (space == nullptr || searched_generation == space->generation()) return;
    searched_generation = space->generation();
    if (const auto python = FindPythonInterpreter(space, &note)) {
      reader.emplace(pid, *python, &pool);
    }
  }
};

PythonProcess::PythonProcess(pid_t pid, AddressSpace* space) : state_(std::make_unique<State>()) {
  state_->pid = pid;
  state_->space = space;
}

PythonProcess::~PythonProcess() = default;

PythonStack PythonProcess::Read(pid_t thread) {
  if (!state_->reader) state_->LookForInterpreter();
  if (!state_->reader) return {};
  std::optional<PythonStack> stack = state_->reader->Read(thread);
  if (state_->reader->denied()) state_->note = kPythonUnreadableNote;
  if (!stack) ++state_->torn_stacks;
  return std::move(stack).value_or(PythonStack{});
}

PythonStack PythonProcess::Resolve(std::string_view capture) {
  using cpython::CapturedFrame;
  PythonStack stack;
  std::string_view file;
  while (capture.size() >= sizeof(CapturedFrame)) {
    const auto captured = cpython::Field<CapturedFrame>(capture.data(), 0);
    capture.remove_prefix(sizeof captured);
    const size_t text_bytes = size_t{captured.name_bytes} + captured.file_bytes;
    if (text_bytes > capture.size() || text_bytes > 2 * cpython::kMaxTextBytes) break;
    if ((captured.flags & CapturedFrame::kSameFile) == 0) {
      file = capture.substr(captured.name_bytes, captured.file_bytes);
    }
    const Frame* frame =
        state_->pool.Get(capture.substr(0, captured.name_bytes), file, captured.line);
    capture.remove_prefix(text_bytes);
    const bool entry = (captured.flags & CapturedFrame::kEntry) != 0;
    if (entry || !IsInitTrampoline(*frame)) stack.calls.push_back({frame, entry});
    stack.complete = (captured.flags & CapturedFrame::kOutermost) != 0;
  }
  return stack;
}

const std::string& PythonProcess::note() const { return state_->note; }

uint64_t PythonProcess::torn_stacks() const { return state_->torn_stacks; }

}  // namespace warpline::agent
