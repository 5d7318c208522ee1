#include "agent/share/reception.h"

#include <poll.h>
#include <sys/socket.h>

#include "agent/share/launched_run.h"
#include "agent/share/request.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "common/token.h"

namespace warpline::agent {
namespace {

constexpr int64_t kRequestWaitNs = 5 * kSecond;
constexpr int kVisitorPollMs = 500;
constexpr std::chrono::milliseconds kAcceptRetry{100};

}  // namespace

Reception::Reception(SharedDirectory directory, Options options, RunTable* runs, Pipe stop)
    : directory_(std::move(directory)),
      options_(std::move(options)),
      runs_(runs),
      stop_(std::move(stop)) {
  options_.host.set_cupti_path(directory_.cupti_file());
  thread_ = std::thread(&Reception::Serve, this);
}

Reception::~Reception() {
  stop_.write.Close();
  thread_.join();
}

void Reception::Serve() {
  while (true) {
    std::vector<pollfd> watched = {{stop_.read.get(), POLLIN, 0},
                                   {directory_.listener(), POLLIN, 0}};
    for (const Visitor& visitor : visitors_) watched.push_back({visitor.launcher.fd(), POLLIN, 0});
    poll(watched.data(), watched.size(), visitors_.empty() ? -1 : kVisitorPollMs);
    if (watched[0].revents != 0) return;

    auto visitor = visitors_.begin();
    for (size_t i = 2; i < watched.size(); ++i) {
      const bool spoke = watched[i].revents != 0;
      const bool done = spoke || MonotonicNs() > visitor->deadline_ns;
      if (spoke) Hear(std::move(*visitor));
      visitor = done ? visitors_.erase(visitor) : std::next(visitor);
    }
    if (watched[1].revents != 0) Greet();
  }
}

void Reception::Greet() {
  UniqueFd socket(accept4(directory_.listener(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  // Out of descriptors, the listener stays readable.
  if (!socket.valid()) return std::this_thread::sleep_for(kAcceptRetry);
  std::optional<Launcher> launcher = Launcher::Identify(std::move(socket), options_.placement);
  if (!launcher) return;
  Result<std::shared_ptr<void>> permit = TakePermit(launcher->Owner());
  if (!permit.ok()) return launcher->Refuse(permit.status().message());
  visitors_.push_back({*std::move(launcher), *std::move(permit), MonotonicNs() + kRequestWaitNs});
}

Result<std::shared_ptr<void>> Reception::TakePermit(const std::string& owner) {
  std::erase_if(permits_, [](const auto& entry) { return entry.second.expired(); });
  int64_t taken = 0;
  for (const auto& [name, permit] : permits_) taken += permit.use_count();
  if (taken >= options_.max_in_all) {
    return Error(Code::kResourceExhausted, "the node is at its limit of {} recordings at once",
                 options_.max_in_all);
  }
  std::weak_ptr<void>& known = permits_[owner];
  if (known.use_count() >= options_.max_for_caller) {
    return Error(Code::kResourceExhausted, "{} is at its limit of {} recordings at once", owner,
                 options_.max_for_caller);
  }
  std::shared_ptr<void> permit = known.lock();
  if (!permit) known = permit = std::make_shared<char>();
  return permit;
}

void Reception::Hear(Visitor visitor) {
  Result<v1::RunSpec> spec = ParseLaunchRequest(visitor.launcher.ReadRequest());
  if (const Status& status = spec.status(); !status.ok()) {
    return visitor.launcher.Refuse(status.message(), status.code() == Code::kInvalidArgument);
  }

  Launch launch = {.launcher = std::move(visitor.launcher),
                   .host = options_.host,
                   .pod_logs = options_.placement.pod_logs,
                   .permit = std::move(visitor.permit)};
  v1::OpenRunRequest& opening = launch.opening;
  opening.set_run(NewId());
  *opening.mutable_spec() = *std::move(spec);
  opening.set_user(ToUtf8(UserName(launch.launcher.uid())));
  opening.set_created_unix_ns(UnixNs());
  if (launch.launcher.placement().ByteSizeLong() > 0) {
    *opening.mutable_placement() = launch.launcher.placement();
  }
  launch.socket_path = directory_.RunSocketPath(opening.run());

  const std::string owner = launch.launcher.Owner();
  const std::string run = opening.run();
  const Status status = runs_->Open(opening, [&](RunSetting setting, std::string host,
                                                 RunPaths paths) {
    return NewLaunchedRun(std::move(setting), std::move(host), std::move(launch), std::move(paths));
  });
  if (status.ok()) {
    Log(LogLevel::kInfo, "run {}: started on the host by {}", run, owner);
  } else {
    launch.launcher.Refuse(status.message());
  }
}

}  // namespace warpline::agent
