// The catalog's hosts and runs.

#include "server/store/catalog_internal.h"

namespace warpline::server {
namespace {

template <typename... Values>
std::vector<RunRecord> SelectRuns(const SQLite::Database& database, std::string_view condition,
                                  const Values&... values) {
  const std::string sql = Format("SELECT message, owner, spool FROM runs {}", condition);
  Query query(database, sql.c_str(), values...);
  std::vector<RunRecord> records;
  while (query.executeStep()) {
    records.push_back(
        {query.Parse<v1::Run>(), query.getColumn(1).getString(), query.getColumn(2).getString()});
  }
  return records;
}

Result<RunRecord> SelectRun(const SQLite::Database& database, const std::string& id) {
  std::vector<RunRecord> records = SelectRuns(database, "WHERE id = ?", id);
  if (records.empty()) return NoSuchRun(id);
  return std::move(records.front());
}

}  // namespace

Status NoSuchRun(const std::string& id) {
  return Error(Code::kNotFound, "there is no run '{}'", id);
}

Status Catalog::AddHost(const v1::Host& host) {
  return Guarded([&] {
    Query(*database_, "INSERT OR IGNORE INTO hosts (name, message) VALUES (?, ?)", host.name(),
          host)
        .exec();
    return Status();
  });
}

Status Catalog::UpdateHosts(const std::vector<v1::Host>& hosts) {
  return Guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    Query update(*database_, "UPDATE hosts SET message = ? WHERE name = ?");
    for (const v1::Host& host : hosts) update.Run(host, host.name());
    transaction.commit();
    return Status();
  });
}

Status Catalog::DeleteHost(const std::string& name) {
  return Guarded([&] {
    Query(*database_, "DELETE FROM hosts WHERE name = ?", name).exec();
    return Status();
  });
}

Result<v1::Host> Catalog::GetHost(const std::string& name) {
  return Reading([&](const SQLite::Database& database) -> Result<v1::Host> {
    Query query(database, "SELECT message FROM hosts WHERE name = ?", name);
    if (!query.executeStep()) return Error(Code::kNotFound, "there is no host '{}'", name);
    return query.Parse<v1::Host>();
  });
}

Result<Listed<v1::Host>> Catalog::ListHosts(const ListRange& range, const Confinement& within) {
  if (within.IsPlaced() && within.scope.hosts().empty()) return Listed<v1::Host>();
  Condition condition;
  condition.RequireAmong("name", within.scope.hosts());
  return Reading([&](const SQLite::Database& database) -> Result<Listed<v1::Host>> {
    return List<v1::Host>(database, "hosts", condition, RowOrder::kOldestFirst, range);
  });
}

Result<bool> Catalog::IsIdTaken(const std::string& id) {
  return Reading([&](const SQLite::Database& database) -> Result<bool> {
    return Query(database,
                 "SELECT 1 FROM runs WHERE id = ?1 UNION ALL SELECT 1 FROM reports WHERE id = ?1 "
                 "UNION ALL SELECT 1 FROM uploads WHERE id = ?1",
                 id)
        .Number()
        .has_value();
  });
}

Status Catalog::AddRun(const RunRecord& record) {
  const v1::Run& run = record.run;
  return Guarded([&] {
    Query(*database_,
          "INSERT INTO runs (id, host, user, namespace, owner, spool, ended, cancel_requested, "
          "message) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
          run.id(), run.host(), run.user(), run.placement().pod_namespace(), record.owner,
          record.spool, int64_t{record.ended()}, int64_t{run.cancel_requested()}, run)
        .exec();
    return Status();
  });
}

Result<RunRecord> Catalog::GetRun(const std::string& id) {
  return Reading([&](const SQLite::Database& database) { return SelectRun(database, id); });
}

Result<RunRecord> Catalog::UpdateRun(const std::string& id,
                                     const std::function<Status(RunRecord&)>& change,
                                     const v1::Report* report) {
  return Guarded([&]() -> Result<RunRecord> {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    ASSIGN_OR_RETURN(RunRecord record, SelectRun(*database_, id));
    RETURN_IF_ERROR(change(record));
    Query(*database_,
          "UPDATE runs SET spool = ?, ended = ?, cancel_requested = ?, message = ? WHERE id = ?",
          record.spool, int64_t{record.ended()}, int64_t{record.run.cancel_requested()}, record.run,
          id)
        .exec();
    if (report != nullptr) InsertReport(*database_, *report);
    transaction.commit();
    return record;
  });
}

Result<Listed<v1::Run>> Catalog::ListRuns(const ListRange& range, const Confinement& within) {
  Condition condition;
  condition.RequireAmong("host", within.scope.hosts(), "host = ''");
  condition.RequireAmong("namespace", within.scope.namespaces());
  condition.RequireAmong("user", within.scope.users(), "user IS NULL");
  return Reading([&](const SQLite::Database& database) -> Result<Listed<v1::Run>> {
    auto listed = List<v1::Run>(database, "runs", condition, RowOrder::kNewestFirst, range);
    // Only the message has the hosts of a run on several, or the user of an earlier release's run.
    std::erase_if(listed.items, [&](const v1::Run& run) { return !within.Covers(run); });
    return listed;
  });
}

Result<std::vector<RunRecord>> Catalog::OpenRuns(const std::string& owner,
                                                 const std::string& host) {
  return Reading([&](const SQLite::Database& database) -> Result<std::vector<RunRecord>> {
    return SelectRuns(database, "WHERE ended = 0 AND owner = ? AND host = ? ORDER BY position",
                      owner, host);
  });
}

Result<std::vector<RunRecord>> Catalog::RunsNeedingAttention() {
  return Reading([&](const SQLite::Database& database) -> Result<std::vector<RunRecord>> {
    return SelectRuns(
        database,
        "INDEXED BY runs_to_attend WHERE ended = 0 AND (owner != '' OR cancel_requested)");
  });
}

}  // namespace warpline::server
