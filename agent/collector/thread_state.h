#pragma once

#include "agent/collector/block_writer.h"
#include "agent/collector/connection.h"
#include "agent/collector/stack_buffers.h"

namespace warpline::collector {

// What the collector keeps for each thread that writes records.
struct ThreadState {
  static constexpr uint32_t kMaxDepth = 480;

  struct OpenRange {
    const void* domain;
    // 0 if the agent was not told of its start.
    uint64_t id;
  };

  BlockWriter writer;
  // Of the session that `writer` writes to.
  std::atomic<uint32_t> generation = 0;
  std::atomic<bool> in_use = false;
  // Mapped at first use.
  StackBuffers* stacks = nullptr;
  // Its correlation id.
  uint32_t last_backtrace = 0;
  uint64_t last_range = 0;
  uint32_t depth = 0;
  // Pushes beyond kMaxDepth that have not been popped.
  uint32_t excess_depth = 0;
  std::array<OpenRange, kMaxDepth> open_ranges;
};

// Borrows the calling thread's state. It is empty if there is no session, or if a signal handler
// has interrupted another borrower, in which case the event is counted as lost.
class ThreadScope {
 public:
  ThreadScope() : state_(current_) {
    if (state_ != nullptr && !state_->in_use.load(std::memory_order_relaxed)) {
      // In this order, for AwaitWriters.
      state_->in_use.store(true, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (state_->generation.load(std::memory_order_relaxed) ==
          session_generation.load(std::memory_order_relaxed)) {
        return;
      }
      state_->in_use.store(false, std::memory_order_relaxed);
    }
    state_ = Prepare();
  }
  ThreadScope(const ThreadScope&) = delete;
  ~ThreadScope() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (state_ != nullptr) state_->in_use.store(false, std::memory_order_release);
  }

  explicit operator bool() const { return state_ != nullptr; }
  ThreadState* operator->() const { return state_; }
  ThreadState* get() const { return state_; }

 private:
  // Returns the state borrowed.
  static ThreadState* Prepare();
  static void Release(void* state_slot);

  static constinit thread_local ThreadState* current_;
  ThreadState* state_;
};

// Waits for the ThreadScopes of a generation that has just ended. False if one outlasts the wait.
bool AwaitWriters(uint32_t generation);

// While one exists, the thread's blocking calls are the collector's and not the program's.
class OwnWork {
 public:
  OwnWork() { active_ = true; }
  OwnWork(const OwnWork&) = delete;
  ~OwnWork() { active_ = was_active_; }

  static bool active() { return active_; }

 private:
  static constinit thread_local bool active_;
  bool was_active_ = active_;
};

// Adds a sentence to the report.
__attribute__((format(printf, 1, 2))) void WriteNote(const char* format, ...);

}  // namespace warpline::collector
