#pragma once

#include <array>
#include <map>
#include <string>

#include "server/analysis/diagnosis/schedule.h"

namespace warpline::server {

// How fast copies between the host and a GPU would go from pinned memory.
class PinnedBandwidth {
 public:
  struct Estimate {
    double bytes_per_ns;
    // Completes "the rate is ...".
    std::string source;
  };

  PinnedBandwidth(const Trace& trace, const Schedule& schedule);

  // `copy` is an upload or a download.
  const Estimate& Of(const Work& copy) const {
    return by_gpu_.at(copy.gpu)[copy.engine == Engine::kUpload ? 0 : 1];
  }
  // No longer than it did take.
  int64_t PinnedDurationNs(const Work& copy) const;

 private:
  std::map<uint32_t, std::array<Estimate, 2>> by_gpu_;
};

}  // namespace warpline::server
