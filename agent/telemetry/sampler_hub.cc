#include "agent/telemetry/sampler_hub.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "agent/telemetry/sampler_process.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"

namespace warpline::agent {
namespace {

constexpr int64_t kFirstRestartNs = 500 * kMillisecond;
// A sampler that lives this long has also earned its successor a quick start.
constexpr int64_t kLongestRestartNs = 60 * kSecond;

// Empty if it gave up, in which case it has said why.
std::string SayHowSamplerEnded(int status) {
  if (WIFSIGNALED(status)) return "it died of " + SignalName(WTERMSIG(status));
  return status == 0 ? "" : Format("it ended with status {}", WEXITSTATUS(status));
}

}  // namespace

SamplerHub::SamplerHub(std::string cupti_path)
    : cupti_path_(std::move(cupti_path)),
      bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      thread_(&SamplerHub::Keep, this) {}

SamplerHub::~SamplerHub() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  Reorder();
  lock.unlock();
  thread_.join();
}

uint64_t SamplerHub::Reorder() {
  eventfd_write(bell_.get(), 1);
  changed_.Notify();
  return ++ordered_;
}

uint64_t SamplerHub::Subscribe(SubscriptionOptions options) {
  const std::lock_guard lock(mutex_);
  Reorder();
  return subscribers_.Add(std::move(options));
}

void SamplerHub::Unsubscribe(uint64_t id) {
  const std::lock_guard lock(mutex_);
  subscribers_.Remove(id);
  Reorder();
}

ReadingBatch SamplerHub::Take(uint64_t id) {
  const std::lock_guard lock(mutex_);
  return subscribers_.Take(id);
}

bool SamplerHub::Sync(uint64_t id, int64_t timeout_ns) {
  std::unique_lock lock(mutex_);
  const uint64_t order = Reorder();
  lock.unlock();
  const bool done = changed_.WaitUntil(std::chrono::nanoseconds(timeout_ns), [&] {
    const std::lock_guard looking(mutex_);
    return down_ || obeyed_ >= order;
  });
  lock.lock();
  subscribers_.Flush(id);
  return done;
}

std::set<std::string> SamplerHub::Problems() const {
  const std::lock_guard lock(mutex_);
  return subscribers_.Problems();
}

bool SamplerHub::Wanted() const {
  const std::lock_guard lock(mutex_);
  return !stopping_ && !subscribers_.empty();
}

bool SamplerHub::Serve(int socket) {
  uint64_t sent = 0;
  while (Wanted()) {
    std::unique_lock lock(mutex_);
    const bool order_is_due = sent != ordered_;
    lock.unlock();
    std::array<pollfd, 2> watched = {
        {{socket, static_cast<int16_t>(order_is_due ? POLLIN | POLLOUT : POLLIN), 0},
         {bell_.get(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    eventfd_t rings = 0;
    if (watched[1].revents != 0) eventfd_read(bell_.get(), &rings);
    lock.lock();
    if ((watched[0].revents & POLLOUT) != 0) {
      sent = ordered_;
      SendPacket(socket, {.kind = PacketKind::kOrder, .number = sent}, subscribers_.Order());
    }
    if ((watched[0].revents & ~POLLOUT) == 0) continue;
    const std::optional<Packet> packet = ReceivePacket(socket);
    if (!packet) return false;
    subscribers_.Deliver(*packet);
    if (packet->header.kind == PacketKind::kObeyed) {
      obeyed_ = packet->header.number;
      changed_.Notify();
    }
  }
  return true;
}

void SamplerHub::Keep() {
  int64_t restart_ns = kFirstRestartNs;
  while (true) {
    const uint64_t seen = changed_.count();
    std::unique_lock lock(mutex_);
    if (stopping_) return;
    down_ = false;
    subscribers_.ForgetProblems();
    lock.unlock();
    if (!Wanted()) {
      restart_ns = kFirstRestartNs;
      changed_.Wait(seen, std::chrono::hours(1));
      continue;
    }

    const int64_t started_ns = MonotonicNs();
    const auto sampler = SamplerProcess::Start(cupti_path_);
    if (sampler.ok() && Serve((*sampler)->socket())) {
      lock.lock();
      subscribers_.ForgetProblems();
      lock.unlock();
      continue;
    }
    const std::string failure =
        sampler.ok() ? SayHowSamplerEnded((*sampler)->End()) : sampler.status().message();
    if (!failure.empty()) Log(LogLevel::kWarning, "the GPU sampler failed: {}", failure);
    lock.lock();
    if (!failure.empty()) {
      subscribers_.Deliver({{PacketKind::kProblem},
                            Format("The GPU metrics have a gap, because their sampler failed and "
                                   "had to be started again: {}.",
                                   failure)});
    }
    down_ = true;
    lock.unlock();
    changed_.Notify();
    if (MonotonicNs() - started_ns > kLongestRestartNs) restart_ns = kFirstRestartNs;
    changed_.WaitUntil(std::chrono::nanoseconds(restart_ns), [this] { return !Wanted(); });
    restart_ns = std::min(2 * restart_ns, kLongestRestartNs);
  }
}

}  // namespace warpline::agent
