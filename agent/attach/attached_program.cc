#include "agent/attach/attached_program.h"

#include <algorithm>
#include <thread>

#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::agent {
namespace {

// Nothing reads the first ones' memory while the others are awaited.
constexpr int64_t kStragglerWaitNs = kSecond;
// Well within the collector's lease.
constexpr int64_t kSwitchOnWaitNs = wire::kLeaseNs / 2;
constexpr int64_t kAttachedExitCheckNs = 50 * kMillisecond;

}  // namespace

std::string SayIsLeftOut(const Status& failure) {
  return Format("A process is left out: {}.", failure.message());
}

std::string SayIsLate(const FoundProcess& process) {
  return Format("The recording began before {} was ready, and lacks its first events.",
                process.Title());
}

AttachedProgram::AttachedProgram(const std::vector<FoundProcess>& processes, const Attach& attach) {
  for (const FoundProcess& process : processes) {
    Member& member = members_.emplace_back(Member{process});
    if (attach) member.pending = std::async(std::launch::async, attach, process);
  }
}

void AttachedProgram::Rejoin(const FoundProcess& process, const Attach& attach) {
  members_.remove_if([&](const Member& member) { return member.process.pid() == process.pid(); });
  members_.push_back({process, std::async(std::launch::async, attach, process)});
  exit_.reset();
}

bool AttachedProgram::IsAttaching(pid_t pid) const {
  return std::any_of(members_.begin(), members_.end(), [pid](const Member& member) {
    return member.process.pid() == pid && (member.pending.valid() || member.attachment);
  });
}

void AttachedProgram::CollectAttachments() {
  for (auto next = members_.begin(); next != members_.end();) {
    const auto member = next++;
    if (!member->pending.valid() ||
        member->pending.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      continue;
    }
    if (Result<Attachment> attached = member->pending.get(); attached.ok()) {
      member->attachment = *std::move(attached);
    } else {
      failures_.push_back(attached.status());
      members_.erase(member);
    }
  }
}

void AttachedProgram::AwaitStart(const std::function<bool()>& cancelled) {
  int64_t deadline_ns = INT64_MAX;
  while (!cancelled() && MonotonicNs() < deadline_ns) {
    CollectAttachments();
    bool waiting = false;
    for (const Member& member : members_) {
      waiting |= member.pending.valid();
      if (!member.attachment) continue;
      const bool on = member.attachment->memory->recording_since_ns() != 0;
      waiting |= !on && member.process.IsAlive();
      deadline_ns =
          std::min(deadline_ns, MonotonicNs() + (on ? kStragglerWaitNs : kSwitchOnWaitNs));
    }
    if (!waiting) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

std::vector<FoundProcess> AttachedProgram::processes() const {
  std::vector<FoundProcess> processes;
  processes.reserve(members_.size());
  for (const Member& member : members_) processes.push_back(member.process);
  return processes;
}

void AttachedProgram::Begin(int64_t start_ns, std::function<void(const std::string&)> tell) {
  start_ns_ = start_ns;
  tell_ = std::move(tell);
  for (const FoundProcess& straggler : Stragglers()) tell_(SayIsLate(straggler));
}

std::vector<FoundProcess> AttachedProgram::Stragglers() const {
  std::vector<FoundProcess> stragglers;
  for (const Member& member : members_) {
    if (member.pending.valid() ||
        (member.attachment && member.attachment->memory->recording_since_ns() == 0)) {
      stragglers.push_back(member.process);
    }
  }
  return stragglers;
}

void AttachedProgram::NoteExits() {
  const int64_t now_ns = MonotonicNs();
  if (now_ns < next_exit_check_ns_) return;
  next_exit_check_ns_ = now_ns + kAttachedExitCheckNs;
  members_.remove_if([&](const Member& member) {
    if (member.pending.valid() || member.attachment || member.process.IsAlive()) return false;
    tell_(Format("Process {} ({}) exited {} into the recording.", member.process.pid(),
                 member.process.info.name(),
                 FormatDuration(std::max<int64_t>(now_ns - start_ns_, 0))));
    return true;
  });
  if (members_.empty()) exit_.emplace();
}

void AttachedProgram::Poll(int timeout_ms, int /*also_fd*/) {
  std::this_thread::sleep_for(std::chrono::milliseconds(timeout_ms));
  CollectAttachments();
  for (const Status& failure : TakeFailures()) tell_(SayIsLeftOut(failure));
  NoteExits();
}

std::vector<Attachment> AttachedProgram::TakeAttached() {
  std::vector<Attachment> taken;
  for (Member& member : members_) {
    if (member.attachment) taken.push_back(*std::exchange(member.attachment, std::nullopt));
  }
  return taken;
}

}  // namespace warpline::agent
