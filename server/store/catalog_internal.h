// What the sources of Catalog share.
#pragma once

#include "common/text.h"
#include "server/store/catalog.h"
#include "server/store/condition.h"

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

// A row's first column is its message, or the bulk of it, and the second is its position.
template <typename Item, typename Read>
Listed<Item> ListRows(Query* query, const ListRange& range, Read read) {
  Listed<Item> listed;
  size_t bytes = 0;
  int64_t position = 0;
  while (query->executeStep()) {
    if (listed.items.size() == range.max_items || bytes >= range.max_bytes) {
      listed.next = position;
      break;
    }
    listed.items.push_back(read());
    bytes += query->getColumn(0).getBytes();
    position = query->getColumn(1).getInt64();
  }
  return listed;
}

enum class RowOrder { kOldestFirst, kNewestFirst };

template <typename Message>
Listed<Message> List(const SQLite::Database& database, std::string_view table, Condition condition,
                     RowOrder order, const ListRange& range) {
  const bool rising = order == RowOrder::kOldestFirst;
  if (range.after != 0) condition.Require(rising ? "position > ?" : "position < ?", range.after);
  const std::string sql = Format("SELECT message, position FROM {} WHERE {} ORDER BY position {}",
                                 table, condition.sql(), rising ? "ASC" : "DESC");
  Query query(database, sql.c_str());
  condition.AddValuesTo(&query);
  return ListRows<Message>(&query, range, [&] { return query.Parse<Message>(); });
}

// Within a transaction.
void InsertReport(const SQLite::Database& database, v1::Report report);
void EraseReport(const SQLite::Database& database, const std::string& id);

}  // namespace warpline::server
