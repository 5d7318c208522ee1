// The catalog's watches.

#include "common/clock.h"
#include "server/store/catalog_internal.h"

namespace warpline::server {
namespace {

// A host that is away for longer keeps such reports under refused/ in its spool.
constexpr int64_t kRemovedWatchKeptNs = int64_t{30} * 24 * 3600 * kSecond;

template <typename... Values>
std::vector<WatchRecord> SelectWatches(const SQLite::Database& database, std::string_view condition,
                                       const Values&... values) {
  const std::string sql =
      Format("SELECT message, needs_token, removed_unix_ns, position FROM watches {}", condition);
  Query query(database, sql.c_str(), values...);
  std::vector<WatchRecord> records;
  while (query.executeStep()) {
    records.push_back({query.Parse<v1::Watch>(), query.getColumn(1).getInt64() != 0,
                       query.getColumn(2).getInt64() != 0, query.getColumn(3).getInt64()});
  }
  return records;
}

Result<WatchRecord> SelectWatch(const SQLite::Database& database, const std::string& id) {
  std::vector<WatchRecord> records = SelectWatches(database, "WHERE id = ?", id);
  if (records.empty()) return Error(Code::kNotFound, "there is no watch '{}'", id);
  return std::move(records.front());
}

}  // namespace

Status Catalog::AddWatch(const WatchRecord& record) {
  return Guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    Query(*database_, "DELETE FROM watches WHERE removed_unix_ns BETWEEN 1 AND ?",
          UnixNs() - kRemovedWatchKeptNs)
        .exec();
    Query(*database_, "INSERT INTO watches (id, host, needs_token, message) VALUES (?, ?, ?, ?)",
          record.watch.id(), record.watch.host(), int64_t{record.needs_token}, record.watch)
        .exec();
    transaction.commit();
    return Status();
  });
}

Result<WatchRecord> Catalog::GetWatch(const std::string& id) {
  return Reading([&](const SQLite::Database& database) { return SelectWatch(database, id); });
}

Result<WatchRecord> Catalog::UpdateWatch(const std::string& id,
                                         const std::function<void(WatchRecord&)>& change) {
  return Guarded([&]() -> Result<WatchRecord> {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    ASSIGN_OR_RETURN(WatchRecord record, SelectWatch(*database_, id));
    change(record);
    Query(*database_, "UPDATE watches SET message = ?, removed_unix_ns = ? WHERE id = ?",
          record.watch, record.removed ? UnixNs() : int64_t{0}, id)
        .exec();
    transaction.commit();
    return record;
  });
}

Result<std::vector<WatchRecord>> Catalog::StandingWatches() {
  return Reading([&](const SQLite::Database& database) -> Result<std::vector<WatchRecord>> {
    return SelectWatches(database, "WHERE removed_unix_ns = 0 ORDER BY position DESC");
  });
}

}  // namespace warpline::server
