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

// Far longer than a processor keeps a store to itself, so it stands in for the fence that would
// cost every NVTX call. The pages stay mapped in any case.
constexpr int64_t kStoreVisibleNs = kMillisecond;
constexpr int64_t kLongestWriteNs = 2 * kSecond;

// Never unmapped, so that another thread can look at them. A new thread takes a free one.
struct StateSlot {
  ThreadState state;
  std::atomic<bool> taken = true;
  StateSlot* next = nullptr;
};

std::atomic<StateSlot*> state_slots;

StateSlot* TakeStateSlot() {
  for (StateSlot* slot = state_slots; slot != nullptr; slot = slot->next) {
    if (slot->taken || slot->taken.exchange(true)) continue;
    new (&slot->state) ThreadState;
    return slot;
  }
  void* pages = MapPages(sizeof(StateSlot));
  if (pages == nullptr) return nullptr;
  auto* slot = new (pages) StateSlot;
  slot->next = state_slots;
  while (!state_slots.compare_exchange_weak(slot->next, slot)) {
  }
  return slot;
}

// False if the session has ended meanwhile.
bool JoinSession(ThreadState* thread) {
  const uint32_t generation = session_generation;
  thread->generation = generation;
  thread->in_use = true;
  wire::SharedMemory* memory = Connect();
  if (memory == nullptr || generation != session_generation) {
    thread->generation = generation - 1;
    thread->in_use = false;
    return false;
  }
  thread->writer = BlockWriter(memory, ThreadId());
  // Between sessions pushes and pops go unseen. A pop that finds nothing open is then ignored.
  if (IsAttached(*memory)) thread->depth = thread->excess_depth = 0;
  // Ranges inherited through fork belong to the parent, but the child may still pop them.
  for (uint32_t i = 0; i < thread->depth; ++i) thread->open_ranges[i].id = 0;
  return true;
}

}  // namespace

constinit thread_local ThreadState* ThreadScope::current_ = nullptr;
constinit thread_local bool OwnWork::active_ = false;

ThreadState* ThreadScope::Prepare() {
  wire::SharedMemory* memory = Connect();
  if (memory == nullptr) return nullptr;
  if (current_ != nullptr && current_->in_use.load(std::memory_order_relaxed)) {
    memory->control.losses[wire::kLossReentered].fetch_add(1);
    return nullptr;
  }

  const KeepErrno keep_errno;
  const BlockSignals block_signals;
  if (current_ == nullptr) {
    StateSlot* slot = TakeStateSlot();
    if (slot == nullptr) {
      memory->control.losses[wire::kLossNoBlock].fetch_add(1);
      return nullptr;
    }
    current_ = &slot->state;
    pthread_once(&exit_key_once,
                 [] { have_exit_key = pthread_key_create(&exit_key, Release) == 0; });
    if (have_exit_key) pthread_setspecific(exit_key, slot);
  }
  return JoinSession(current_) ? current_ : nullptr;
}

void ThreadScope::Release(void* state_slot) {
  current_ = nullptr;
  auto* slot = static_cast<StateSlot*>(state_slot);
  ThreadState& thread = slot->state;
  thread.in_use = true;
  if (thread.generation == session_generation) thread.writer.Close();
  thread.in_use = false;
  if (thread.stacks != nullptr) munmap(thread.stacks, sizeof(StackBuffers));
  slot->taken = false;
}

bool AwaitWriters(uint32_t generation) {
  SleepNs(kStoreVisibleNs);
  const int64_t deadline = MonotonicNs() + kLongestWriteNs;
  for (const StateSlot* slot = state_slots; slot != nullptr; slot = slot->next) {
    while (slot->state.in_use && slot->state.generation == generation) {
      if (MonotonicNs() > deadline) return false;
      SleepNs(100 * kMicrosecond);
    }
  }
  return true;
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
