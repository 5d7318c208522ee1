#include "agent/cpu/blocked_stack.h"

#include <sys/uio.h>

#include "common/file.h"
#include "common/text.h"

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
  const iovec into = {buffer.data(), buffer.size()};
  const ssize_t count = process_vm_readv(pid, &into, 1, pieces.data(), pieces.size(), 0);
  return {buffer.data(), count > 0 ? static_cast<size_t>(count) : 0};
}

std::optional<uint64_t> ParseAddress(std::string_view text) {
  return text.starts_with("0x") ? ParseInteger<uint64_t>(text.substr(2), 16) : std::nullopt;
}

}  // namespace

Result<RawStack> CopyBlockedStack(pid_t pid, pid_t tid) {
  // "running", or the call's number and arguments if it is in one, and then sp and pc.
  ASSIGN_OR_RETURN(const std::string text, ReadFile(Format("/proc/{}/task/{}/syscall", pid, tid)));
  const std::vector<std::string_view> fields = Split(Trim(text), ' ');
  const auto sp = fields.size() >= 3 ? ParseAddress(fields[fields.size() - 2]) : std::nullopt;
  const auto pc = ParseAddress(fields.back());
  if (!sp || !pc || *sp == 0) return Status(Code::kAborted, "the thread is not blocked");
  RawStack stack = {.bytes = ReadStackFrom(tid, *sp)};
  stack.registers.Set(Registers::kSp, *sp);
  stack.registers.Set(Registers::kPc, *pc);
  return stack;
}

}  // namespace warpline::agent
