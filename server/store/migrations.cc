#include "server/store/migrations.h"

#include <SQLiteCpp/SQLiteCpp.h>

#include <array>

#include "common/text.h"

namespace warpline::server {
namespace {

// Each `message` is the row's warpline.v1 message; the other columns are what queries select by.
constexpr auto kMigrations = std::to_array<std::string_view>({
    R"sql(
      CREATE TABLE tokens (
        hash TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        role INTEGER NOT NULL,
        expires_unix_ns INTEGER NOT NULL
      ) WITHOUT ROWID;

      CREATE TABLE hosts (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        message BLOB NOT NULL
      );

      CREATE TABLE runs (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        host TEXT NOT NULL,
        owner TEXT NOT NULL,
        spool TEXT NOT NULL,
        ended INTEGER NOT NULL,
        cancel_requested INTEGER NOT NULL,
        message BLOB NOT NULL
      );
      CREATE INDEX open_runs ON runs (owner, host) WHERE ended = 0;

      CREATE TABLE reports (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        message BLOB NOT NULL
      );
      CREATE INDEX reports_by_name ON reports (name);
    )sql",
});

}  // namespace

std::span<const std::string_view> CatalogMigrations() { return kMigrations; }

Status Migrate(SQLite::Database* database, std::span<const std::string_view> steps) {
  const auto found = static_cast<size_t>(database->execAndGet("PRAGMA user_version").getUInt());
  if (found > steps.size()) {
    return Error(Code::kFailedPrecondition,
                 "it has version {}, from a newer Warpline; this one reads up to version {}", found,
                 steps.size());
  }
  for (size_t version = found; version < steps.size(); ++version) {
    SQLite::Transaction transaction(*database);
    database->exec(Format("{}; PRAGMA user_version = {}", steps[version], version + 1));
    transaction.commit();
  }
  return {};
}

}  // namespace warpline::server
