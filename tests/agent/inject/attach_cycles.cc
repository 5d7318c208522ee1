// attach_cycles PID COLLECTOR TIMES: starts and ends that many sessions with the collector in a
// running process, as the agent does. A failure is printed, and ends it with status 1.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "agent/attach/handshake.h"
#include "common/clock.h"

namespace warpline::agent {
namespace {

Status Await(CollectorMemory* memory, const char* what, const std::function<bool()>& condition) {
  const int64_t deadline_ns = MonotonicNs() + 30 * kSecond;
  while (!condition()) {
    if (MonotonicNs() > deadline_ns) return {Code::kDeadlineExceeded, what};
    memory->Drain([](const RecordBatch&) {});
    usleep(500);
  }
  return {};
}

Status AttachAndDetach(pid_t pid, const char* collector) {
  const wire::Options options = {.cuda = true, .nvtx = true};
  ASSIGN_OR_RETURN(const std::unique_ptr<CollectorMemory> memory,
                   InjectCollector(pid, collector, options, INT64_MAX));
  RETURN_IF_ERROR(Await(memory.get(), "the recording did not start",
                        [&] { return memory->recording_since_ns() != 0; }));
  memory->Stop();
  return Await(memory.get(), "the collector did not let go", [&] { return memory->has_let_go(); });
}

}  // namespace
}  // namespace warpline::agent

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const auto pid = static_cast<pid_t>(std::strtol(argv[1], nullptr, 10));
  for (int64_t cycle = 0; cycle < std::strtol(argv[3], nullptr, 10); ++cycle) {
    if (const warpline::Status status = warpline::agent::AttachAndDetach(pid, argv[2]);
        !status.ok()) {
      std::printf("cycle %ld: %s\n", cycle, status.message().c_str());
      return 1;
    }
  }
  return 0;
}
