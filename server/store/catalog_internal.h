// What the sources of Catalog share.
#pragma once

#include "common/text.h"
#include "server/store/catalog.h"
#include "server/store/query.h"

namespace warpline::server {

Status CatalogFailure(const std::string& path, const SQLite::Exception& error);

template <typename Work>
auto Catalog::Guarded(Work work) -> decltype(work()) {
  const std::lock_guard lock(mutex_);
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    return CatalogFailure(path_, error);
  }
}

template <typename Work>
auto Catalog::Reading(Work work) -> decltype(work(std::declval<SQLite::Database&>())) {
  try {
    const std::shared_ptr<SQLite::Database> reader = BorrowReader();
    const SQLite::Transaction snapshot(*reader);
    return work(*reader);
  } catch (const SQLite::Exception& error) {
    return CatalogFailure(path_, error);
  }
}

// `sql` selects a message and its position, after position ?1.
template <typename Message>
Listed<Message> List(const SQLite::Database& database, const char* sql, const ListRange& range) {
  Query query(database, sql, range.after);
  Listed<Message> listed;
  size_t bytes = 0;
  int64_t position = 0;
  while (query.executeStep()) {
    if (listed.items.size() == range.max_items || bytes >= range.max_bytes) {
      listed.next = position;
      break;
    }
    listed.items.push_back(query.Parse<Message>());
    bytes += query.getColumn(0).getBytes();
    position = query.getColumn(1).getInt64();
  }
  return listed;
}

// Within a transaction.
void InsertReport(const SQLite::Database& database, v1::Report report);
void EraseReport(const SQLite::Database& database, const std::string& id);

}  // namespace warpline::server
