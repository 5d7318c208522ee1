#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "server/store/catalog.h"

namespace warpline::server {

struct Trace;
namespace stats {
class Table;
}

Result<ListRange> RangeOf(const v1::Page& page);
// Empty for 0, the end of a list.
std::string PageToken(int64_t next);

// Makes `listed` the page in `response`, whose list is `items`.
template <typename Item, typename Response>
void MoveInto(Listed<Item> listed, google::protobuf::RepeatedPtrField<Item>* items,
              Response* response) {
  for (Item& item : listed.items) items->Add(std::move(item));
  response->set_next_page(PageToken(listed.next));
}

// Serves statistics tables a page at a time. It keeps the last few tables that have more than one
// page, so that a later page costs only its own rows. Thread-safe.
class StatsPager {
 public:
  Result<v1::Table> Page(const std::shared_ptr<const Trace>& trace,
                         const v1::GetStatsRequest& request);

 private:
  struct Kept {
    // Weak, so that the library alone decides which traces stay in memory.
    std::weak_ptr<const Trace> trace;
    std::string key;
    std::shared_ptr<const stats::Table> table;
  };

  std::shared_ptr<const stats::Table> Find(const Trace& trace, const std::string& key);
  void Keep(Kept kept);

  std::mutex mutex_;
  // The most recently used first.
  std::list<Kept> kept_;
};

}  // namespace warpline::server
