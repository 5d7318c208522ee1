#include "agent/host/ask_apart.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <thread>

#include "common/clock.h"
#include "common/file.h"
#include "common/json.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

// A process that is stuck inside the kernel outlives SIGKILL, and is left behind after this.
constexpr int64_t kKilledAskerWaitNs = kSecond;

struct Asker {
  pid_t pid = -1;
  // A file, so that the child never waits for a reader.
  UniqueFd answer;
};

Result<Asker> StartAsker(const std::function<v1::HostInfo()>& question, int64_t limit_ns) {
  Asker asker = {.answer = UniqueFd(memfd_create("answer", MFD_CLOEXEC))};
  if (asker.answer.valid()) asker.pid = fork();
  if (asker.pid < 0) return ErrnoError("could not be asked");
  if (asker.pid > 0) return asker;

  // In case the parent dies first.
  alarm(2 * limit_ns / kSecond + 1);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const int nothing = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);
  _exit(WriteAll(asker.answer.get(), MessageToJson(question())).ok() ? 0 : 1);
}

// Its wait status, or nothing if it still runs at the deadline.
std::optional<int> AwaitAsker(pid_t pid, int64_t deadline_ns) {
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    if (MonotonicNs() > deadline_ns) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status;
}

}  // namespace

std::vector<Result<v1::HostInfo>> AskApart(
    const std::vector<std::function<v1::HostInfo()>>& questions, int64_t limit_ns) {
  std::vector<Result<Asker>> askers;
  askers.reserve(questions.size());
  for (const auto& question : questions) askers.push_back(StartAsker(question, limit_ns));

  const int64_t deadline_ns = MonotonicNs() + limit_ns;
  const auto hear = [&](const Result<Asker>& asker) -> Result<v1::HostInfo> {
    RETURN_IF_ERROR(asker.status());
    const std::optional<int> status = AwaitAsker(asker->pid, deadline_ns);
    if (!status) {
      kill(asker->pid, SIGKILL);
      AwaitAsker(asker->pid, deadline_ns + kKilledAskerWaitNs);
    }
    lseek(asker->answer.get(), 0, SEEK_SET);
    const Result<std::string> json = ReadAll(asker->answer.get());
    v1::HostInfo answer;
    if (json.ok() && !json->empty() && MessageFromJson(*json, &answer).ok()) return answer;
    if (!status) {
      return Error(Code::kDeadlineExceeded, "did not answer within {} s", limit_ns / kSecond);
    }
    return WIFSIGNALED(*status)
               ? Error(Code::kAborted, "crashed with {}", SignalName(WTERMSIG(*status)))
               : Error(Code::kAborted, "ended the process with status {}", WEXITSTATUS(*status));
  };
  std::vector<Result<v1::HostInfo>> answers;
  answers.reserve(askers.size());
  for (const Result<Asker>& asker : askers) answers.push_back(hear(asker));
  return answers;
}

}  // namespace warpline::agent
