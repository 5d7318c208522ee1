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
  if (records.empty()) return Error(Code::kNotFound, "there is no run '{}'", id);
  return std::move(records.front());
}

void PutRun(const SQLite::Database& database, const RunRecord& record) {
  Query(
      database,
      "INSERT INTO runs (id, host, owner, spool, ended, cancel_requested, message) "
      "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) "
      "ON CONFLICT (id) DO UPDATE SET spool = ?4, ended = ?5, cancel_requested = ?6, message = ?7",
      record.run.id(), record.run.host(), record.owner, record.spool, int64_t{record.ended()},
      int64_t{record.run.cancel_requested()}, record.run)
      .exec();
}

}  // namespace

Status Catalog::PutHost(const v1::Host& host) {
  return Guarded([&] {
    Query(*database_,
          "INSERT INTO hosts (name, message) VALUES (?1, ?2) "
          "ON CONFLICT (name) DO UPDATE SET message = ?2",
          host.name(), host)
        .exec();
    return Status();
  });
}

Result<v1::Host> Catalog::GetHost(const std::string& name) {
  return Guarded([&]() -> Result<v1::Host> {
    Query query(*database_, "SELECT message FROM hosts WHERE name = ?", name);
    if (!query.executeStep()) return Error(Code::kNotFound, "there is no host '{}'", name);
    return query.Parse<v1::Host>();
  });
}

Result<Listed<v1::Host>> Catalog::ListHosts(const ListRange& range) {
  return Guarded([&]() -> Result<Listed<v1::Host>> {
    return List<v1::Host>(
        *database_, "SELECT message, position FROM hosts WHERE position > ?1 ORDER BY position",
        range);
  });
}

Status Catalog::AddRun(const RunRecord& record) {
  return Guarded([&] {
    PutRun(*database_, record);
    return Status();
  });
}

Result<RunRecord> Catalog::GetRun(const std::string& id) {
  return Guarded([&] { return SelectRun(*database_, id); });
}

Result<RunRecord> Catalog::UpdateRun(const std::string& id,
                                     const std::function<Status(RunRecord&)>& change,
                                     const v1::Report* report) {
  return Guarded([&]() -> Result<RunRecord> {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    ASSIGN_OR_RETURN(RunRecord record, SelectRun(*database_, id));
    RETURN_IF_ERROR(change(record));
    PutRun(*database_, record);
    if (report != nullptr) InsertReport(*database_, *report);
    transaction.commit();
    return record;
  });
}

Result<Listed<v1::Run>> Catalog::ListRuns(const ListRange& range) {
  return Guarded([&]() -> Result<Listed<v1::Run>> {
    return List<v1::Run>(*database_,
                         "SELECT message, position FROM runs "
                         "WHERE position < iif(?1, ?1, 1 << 62) ORDER BY position DESC",
                         range);
  });
}

Result<std::vector<RunRecord>> Catalog::OpenRuns(const std::string& owner,
                                                 const std::string& host) {
  return Guarded([&]() -> Result<std::vector<RunRecord>> {
    return SelectRuns(*database_, "WHERE ended = 0 AND owner = ? AND host = ? ORDER BY position",
                      owner, host);
  });
}

Result<std::vector<RunRecord>> Catalog::RunsNeedingAttention() {
  return Guarded([&]() -> Result<std::vector<RunRecord>> {
    return SelectRuns(*database_,
                      "INDEXED BY open_runs WHERE ended = 0 AND (owner != '' OR cancel_requested)");
  });
}

}  // namespace warpline::server
