#pragma once

#include <array>

#include "common/notifier.h"
#include "common/text.h"

namespace warpline::server {

// Tells of changes to a host and its runs, without waking those who wait on the rest of the fleet.
class HostNotifiers {
 public:
  // A few hosts share each.
  Notifier& Of(std::string_view host) { return notifiers_[TextHash()(host) % notifiers_.size()]; }

  void NotifyAll() {
    for (Notifier& notifier : notifiers_) notifier.Notify();
  }

 private:
  std::array<Notifier, 512> notifiers_;
};

}  // namespace warpline::server
