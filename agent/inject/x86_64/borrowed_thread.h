#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/inject/x86_64/glibc.h"
#include "agent/inject/x86_64/thread_search.h"

namespace warpline::agent {

// Calls functions on a stopped thread, and gives it back as it was. At every moment the thread
// could finish by itself (see stub.h), so a call that outlasts the deadline is simply left to it.
class BorrowedThread {
 public:
  using Arguments = std::array<uint64_t, 6>;

  BorrowedThread(StoppedThread stopped, const Glibc& glibc, int64_t deadline_ns);
  BorrowedThread(const BorrowedThread&) = delete;
  BorrowedThread& operator=(const BorrowedThread&) = delete;
  ~BorrowedThread();

  pid_t tid() const { return tracee_.tid(); }
  // Comes first.
  Status Begin();

  // The text's address in the process. It takes the place of the last.
  Result<uint64_t> PlaceText(std::string_view text);
  // `name` is for errors.
  Result<uint64_t> Call(std::string_view name, uint64_t function, const Arguments& arguments);

  // A sealable memfd's number. It is closed at the end, unless CallWithFiles has taken it.
  Result<int> MakeFile(std::string_view name);
  Status CloseLastFile();
  Result<int> CallWithFiles(std::string_view name, uint64_t function);

 private:
  enum class Phase {
    // Stopped, with its own registers.
    kUntouched,
    // Stopped, with nothing to undo but its registers.
    kWithoutStub,
    // Stopped, between calls.
    kInStub,
    // Running or gone, and on its own.
    kLeft,
  };

  Status WriteFrame();
  Status MapStub();
  Status SaveThreadLocals();
  user_regs_struct RegistersFor(uint64_t pc, uint64_t sp, const Arguments& arguments) const;
  // Calls with the result stored at `result`, and `closing` files left to the stub from then on.
  Result<uint64_t> CallStub(std::string_view name, uint64_t function, const Arguments& arguments,
                            uint64_t result, size_t closing);
  // Runs until the thread returns from system call `number`, at `pc` unless that is 0. A fault
  // gives kInternal, with the thread stopped and the signal withheld.
  Result<user_regs_struct> RunUntil(uint64_t number, uint64_t pc);
  Status RemoveStub();
  Status Restore();

  const Tracee tracee_;
  const InterruptedCall call_;
  const uint64_t mask_in_call_;
  const Glibc& glibc_;
  int64_t deadline_ns_;

  Phase phase_ = Phase::kUntouched;
  std::string vector_state_;
  uint64_t signal_mask_ = 0;
  bool restart_block_intact_ = true;
  // Those of its latest stop.
  user_regs_struct registers_;

  // Addresses in the process.
  uint64_t text_ = 0;
  uint64_t data_ = 0;
  uint64_t return_slot_ = 0;
  uint64_t stub_ = 0;
  std::vector<int> files_;
};

}  // namespace warpline::agent
