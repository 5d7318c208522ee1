#include "agent/collector/thread_state.h"

#include <cstdarg>
#include <cstdio>
#include <new>

#include "agent/collector/guest.h"

namespace warpline::collector {
namespace {

// A key's destructor stands in for a thread_local's, which would need the C++ runtime.
pthread_key_t exit_key;
bool have_exit_key;
pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;

}  // namespace

constinit thread_local ThreadState* ThreadScope::current_ = nullptr;
constinit thread_local bool OwnWork::active_ = false;

ThreadState* ThreadScope::Prepare() {
  wire::SharedMemory* memory = Connect();
  if (memory == nullptr) return nullptr;
  if (current_ != nullptr && current_->in_use.load(std::memory_order_relaxed)) {
    current_->writer.Count(wire::kLossReentered);
    return nullptr;
  }

  const KeepErrno keep_errno;
  const BlockSignals block_signals;
  if (current_ == nullptr) {
    void* pages = MapPages(sizeof(ThreadState));
    if (pages == nullptr) {
      memory->control.losses[wire::kLossNoBlock].fetch_add(1);
      return nullptr;
    }
    current_ = new (pages) ThreadState;
    pthread_once(&exit_key_once,
                 [] { have_exit_key = pthread_key_create(&exit_key, Release) == 0; });
    if (have_exit_key) pthread_setspecific(exit_key, current_);
  }
  current_->writer = BlockWriter(memory, ThreadId());
  current_->generation = fork_generation.load();
  // Ranges inherited through fork belong to the parent, but the child may still pop them.
  for (uint32_t i = 0; i < current_->depth; ++i) current_->open_ranges[i].id = 0;
  return current_;
}

void ThreadScope::Release(void* state) {
  current_ = nullptr;
  auto* thread = static_cast<ThreadState*>(state);
  thread->writer.Close();
  if (thread->stacks != nullptr) munmap(thread->stacks, sizeof(StackBuffers));
  munmap(state, sizeof(ThreadState));
}

void WriteNote(const char* format, ...) {
  std::array<char, 1024> text{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  if (const ThreadScope thread; thread)
    thread->writer.Write(wire::Note{}, BoundedText(text.data()));
}

}  // namespace warpline::collector
