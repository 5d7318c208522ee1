#include "agent/cpu/blocked_stack.h"

#include <sys/uio.h>

#include "agent/cpu/blocked_call.h"
#include "agent/cpu/native/process_files.h"

namespace warpline::agent {
namespace {

constexpr size_t kStackPieceBytes = 4096;
constexpr size_t kBlockedStackPieces = 32;

// In pieces, so that the read ends where the stack does and does not fail as a whole.
std::string ReadStackFrom(pid_t pid, uint64_t sp) {
  std::array<char, kBlockedStackPieces * kStackPieceBytes> buffer;
  std::array<iovec, kBlockedStackPieces> pieces;
  uint64_t address = sp;
  for (iovec& piece : pieces) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process.
    piece = {reinterpret_cast<void*>(address), kStackPieceBytes - address % kStackPieceBytes};
    address += piece.iov_len;
  }
  const ssize_t count = ReadProcessPieces(pid, pieces, buffer.data(), buffer.size());
  return {buffer.data(), count > 0 ? static_cast<size_t>(count) : 0};
}

}  // namespace

Result<RawStack> CopyBlockedStack(pid_t pid, pid_t tid) {
  ASSIGN_OR_RETURN(const BlockedCall call, BlockedCall::Read(pid, tid));
  RawStack stack = {.bytes = ReadStackFrom(tid, call.sp)};
  stack.registers.Set(Registers::kSp, call.sp);
  stack.registers.Set(Registers::kPc, call.pc);
  return stack;
}

}  // namespace warpline::agent
