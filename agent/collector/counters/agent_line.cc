#include "agent/collector/counters/agent_line.h"

#include <algorithm>

#include "agent/collector/thread_state.h"

namespace warpline::collector {

void AgentLine::WritePieces(wire::PieceOf of, uint64_t id, std::string_view bytes) {
  // Two fill a block.
  constexpr size_t kPieceBytes = wire::kBlockBytes / 2 - sizeof(wire::Piece);
  for (size_t at = 0; at < bytes.size(); at += kPieceBytes) {
    Write(wire::Piece{.of = of, .id = id, .total_bytes = bytes.size()},
          {bytes.data() + at, std::min(kPieceBytes, bytes.size() - at)});
  }
}

std::optional<wire::Verdict> AgentLine::Ask(std::string_view kernel) {
  Write(wire::Question{.id = ++last_question_}, kernel);
  const int64_t deadline = MonotonicNs() + kPatienceNs;
  while (!broken_) {
    const uint32_t answered = control().answered;
    if (answered == last_question_) return control().verdict;
    const int64_t left_ns = deadline - MonotonicNs();
    if (left_ns <= 0) break;
    const timespec timeout = ToTimespec(left_ns);
    syscall(SYS_futex, &control().answered, FUTEX_WAIT, answered, &timeout, nullptr, 0);
  }
  Break();
  return std::nullopt;
}

void AgentLine::StartWatchdog() {
  ++watched_;
  control().measuring_since_ns = MonotonicNs();
}

void AgentLine::StopWatchdog() {
  --watched_;
  // Another thread may start or stop between the reading and the store.
  for (bool on = watched_ > 0, settled = false; !settled; on = !on) {
    control().measuring_since_ns = on ? MonotonicNs() : 0;
    settled = on == (watched_ > 0);
  }
}

void AgentLine::Break() {
  if (!broken_) WriteNote("The agent was slow to respond, so later kernels were not measured.");
  broken_ = true;
}

}  // namespace warpline::collector
