#include "agent/watch/watch_sessions.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

namespace warpline::agent {
namespace {

// A flight recorder whose rule never fires, on processes that do nothing.
class WatchSessionsTest : public testing::Test {
 protected:
  class IdleRun : public agent::Run {
    using Run::Run;
    Status Perform(v1::RunOutcome*) override { return {}; }
  };

  static v1::RunSpec Spec() {
    v1::RunSpec spec;
    spec.mutable_watch()->set_every_ns(3600 * kSecond);
    spec.mutable_watch()->set_before_ns(kSecond);
    return spec;
  }

  ~WatchSessionsTest() override {
    while (!processes_.empty()) EndOldest();
  }

  void StartProcess() {
    const pid_t pid = fork();
    ASSERT_GE(pid, 0);
    if (pid == 0) {
      while (true) pause();
    }
    processes_.push_back({.start_ticks = ProcStat::Read(pid)->start_ticks});
    processes_.back().info.set_pid(pid);
  }

  void EndOldest() {
    kill(processes_.front().pid(), SIGKILL);
    waitpid(processes_.front().pid(), nullptr, 0);
    processes_.erase(processes_.begin());
  }

  bool PollUntil(WatchSessions* sessions, const std::function<bool()>& done) {
    sessions->SetProcesses(processes_);
    const int64_t deadline_ns = MonotonicNs() + 30 * kSecond;
    for (sessions->Poll(); !done(); sessions->Poll()) {
      if (MonotonicNs() > deadline_ns) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return true;
  }

  Notifier changed_;
  IdleRun run_{RunSetting{.changed = &changed_, .watch_memory_bytes = 1 << 20}};
  Watcher watcher_{&run_, Spec(), "watch", [](pid_t) { return v1::Origin(); }};
  std::vector<FoundProcess> processes_;
};

TEST_F(WatchSessionsTest, AProcessPastTheLimitIsNamedAndWaitsForRoom) {
  WatchSessions sessions({.run = &run_, .watcher = &watcher_});
  for (size_t count = 1; count <= 32; ++count) {
    StartProcess();
    ASSERT_TRUE(PollUntil(&sessions, [&] { return sessions.followed_count() == count; }));
  }
  EXPECT_TRUE(sessions.LastFailure().ok());
  StartProcess();
  ASSERT_TRUE(PollUntil(&sessions, [&] { return !sessions.LastFailure().ok(); }));
  EXPECT_TRUE(sessions.LastFailure().message().starts_with(processes_.back().Title()));
  EXPECT_EQ(run_.Progress().warnings_size(), 1);
  EndOldest();
  EXPECT_TRUE(PollUntil(&sessions, [&] { return sessions.LastFailure().ok(); }));
  EXPECT_EQ(sessions.followed_count(), 32);
}

TEST_F(WatchSessionsTest, TheWaitAfterAFailureDoubles) {
  std::array<int64_t, 3> times_ns{};
  std::atomic<size_t> tries = 0;
  const auto refuse = [&](const FoundProcess&, const wire::Options&, bool) -> Result<Attachment> {
    times_ns.at(tries) = MonotonicNs();
    ++tries;
    return Status(Code::kAlreadyExists, "another agent has it");
  };
  WatchSessions sessions(
      {.run = &run_, .watcher = &watcher_, .collection = {.nvtx = true}, .attach = refuse});
  StartProcess();
  ASSERT_TRUE(PollUntil(&sessions, [&] { return tries == times_ns.size(); }));
  EXPECT_GE(times_ns[1] - times_ns[0], kSecond);
  EXPECT_GE(times_ns[2] - times_ns[1], 2 * kSecond);
  EXPECT_EQ(sessions.followed_count(), 0);
  EXPECT_EQ(sessions.LastFailure().message(), "another agent has it");
}

}  // namespace
}  // namespace warpline::agent
