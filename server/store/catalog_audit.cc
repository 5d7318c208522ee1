#include "server/store/catalog_internal.h"

namespace warpline::server {

Status Catalog::AddAudit(const v1::AuditEntry& entry) {
  const bool by_stranger = entry.user().empty() && !entry.error().empty();
  return Guarded([&] {
    Query(*database_,
          "INSERT INTO audit (unix_ns, user, host, action, by_stranger, message) "
          "VALUES (?, ?, ?, ?, ?, ?)",
          entry.unix_ns(), entry.user(), entry.host(), entry.action(), int64_t{by_stranger}, entry)
        .exec();
    return Status();
  });
}

Result<Listed<v1::AuditEntry>> Catalog::ListAudit(const v1::ListAuditRequest& filter,
                                                  const ListRange& range) {
  Condition condition;
  if (!filter.user().empty()) condition.Require("user = ?", filter.user());
  if (!filter.host().empty()) condition.Require("host = ?", filter.host());
  if (!filter.action().empty()) condition.Require("action = ?", filter.action());
  // The plus keeps SQLite from sorting all that it finds in that column's index.
  if (filter.since_unix_ns() != 0) condition.Require("+unix_ns >= ?", filter.since_unix_ns());
  return Reading([&](const SQLite::Database& database) -> Result<Listed<v1::AuditEntry>> {
    return List<v1::AuditEntry>(database, "audit", condition, RowOrder::kNewestFirst, range);
  });
}

Status Catalog::PruneAudit(int64_t before_unix_ns, int64_t max_of_strangers) {
  return Guarded([&] {
    Query(*database_, "DELETE FROM audit WHERE unix_ns < ?", before_unix_ns).exec();
    Query(*database_,
          "DELETE FROM audit WHERE position IN (SELECT position FROM audit WHERE by_stranger "
          "ORDER BY position DESC LIMIT -1 OFFSET ?)",
          max_of_strangers)
        .exec();
    return Status();
  });
}

}  // namespace warpline::server
