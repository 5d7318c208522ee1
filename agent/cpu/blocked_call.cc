#include "agent/cpu/blocked_call.h"

#include "common/file.h"
#include "common/text.h"

namespace warpline::agent {

Result<BlockedCall> BlockedCall::Read(pid_t pid, pid_t tid) {
  // "running", or the call's number and arguments if it is in one, and then sp and pc.
  ASSIGN_OR_RETURN(const std::string text, ReadFile(Format("/proc/{}/task/{}/syscall", pid, tid)));
  const std::vector<std::string_view> fields = Split(Trim(text), ' ');
  const auto word = [&](size_t index) -> uint64_t {
    if (!fields[index].starts_with("0x")) return 0;
    return ParseInteger<uint64_t>(fields[index].substr(2), 16).value_or(0);
  };
  if (fields.size() < 3 || word(fields.size() - 2) == 0) {
    return Status(Code::kAborted, "the thread is not blocked");
  }
  BlockedCall call = {.number = ParseInteger<int64_t>(fields[0]).value_or(-1),
                      .sp = word(fields.size() - 2),
                      .pc = word(fields.size() - 1)};
  for (size_t i = 0; i < std::min(call.arguments.size(), fields.size() - 3); ++i) {
    call.arguments[i] = word(i + 1);
  }
  return call;
}

}  // namespace warpline::agent
