#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "server/runs/fleet.h"

namespace warpline::server {

// Searches the metrics of the hosts' GPUs. It keeps the last few lists, since asking a host starts
// a process there and a search field asks at every key. Thread-safe.
class MetricLists {
 public:
  explicit MetricLists(Fleet* fleet) : fleet_(fleet) {}

  // Leaves `next_page` to the caller: it starts after `range.after` and the metrics returned.
  Result<v1::ListMetricsResponse> Search(const v1::Host& host,
                                         const v1::ListMetricsRequest& request,
                                         const ListRange& range);

 private:
  using Shared = std::shared_ptr<const v1::MetricCatalog>;
  struct Kept {
    std::string key;
    int64_t expires_ns;
    Shared catalog;
  };

  Result<Shared> Get(const v1::Host& host, const v1::MetricsOrder& order);
  // Null if there is none.
  Shared Find(const std::string& key);
  void Keep(const std::string& key, Shared catalog);

  Fleet* fleet_;
  std::mutex mutex_;
  // The newest first.
  std::list<Kept> kept_;
};

}  // namespace warpline::server
