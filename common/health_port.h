#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "common/file.h"
#include "common/metrics.h"

namespace warpline {

// Serves /healthz, /readyz and /metrics in plain HTTP, to anyone. Its one thread sleeps until it is
// asked, and calls the handlers.
class HealthPort {
 public:
  struct Handlers {
    // Anyone may read a failure's message.
    std::function<Status()> ready;
    // Adds to the process's own metrics.
    std::function<void(MetricsPage*)> metrics;
  };

  // `address` is HOST:PORT. Port 0 takes any free one; the log says which.
  static Result<std::unique_ptr<HealthPort>> Start(const std::string& address, Handlers handlers);
  ~HealthPort();

 private:
  struct Visitor;

  HealthPort() = default;
  void Serve() const;
  // Returns false when the connection is finished with.
  bool Advance(Visitor* visitor) const;
  std::string Answer(std::string_view request) const;

  Handlers handlers_;
  UniqueFd listener_;
  Pipe alive_;
  std::thread thread_;
};

}  // namespace warpline
