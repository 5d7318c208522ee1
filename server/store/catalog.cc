#include "server/store/catalog.h"

#include <SQLiteCpp/SQLiteCpp.h>

#include <algorithm>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "server/store/migrations.h"

namespace warpline::server {
namespace {

constexpr int kBusyTimeoutMs = 30'000;

void Bind(SQLite::Statement& statement, int index, const std::string& text) {
  statement.bind(index, text);
}

void Bind(SQLite::Statement& statement, int index, int64_t number) {
  statement.bind(index, number);
}

void Bind(SQLite::Statement& statement, int index, const google::protobuf::Message& message) {
  const std::string bytes = message.SerializeAsString();
  statement.bind(index, bytes.data(), static_cast<int>(bytes.size()));
}

// A statement with its parameters bound.
class Query : public SQLite::Statement {
 public:
  template <typename... Values>
  Query(const SQLite::Database& database, const char* sql, const Values&... values)
      : SQLite::Statement(database, sql) {
    [[maybe_unused]] int index = 0;
    (Bind(*this, ++index, values), ...);
  }

  // From the row's first column.
  template <typename Message>
  Message Parse() {
    const SQLite::Column column = getColumn(0);
    Message message;
    if (!message.ParseFromArray(column.getBlob(), column.getBytes())) {
      throw SQLite::Exception("a row is damaged");
    }
    return message;
  }
};

// `sql` selects a message and its position, after position ?1.
template <typename Message>
Listed<Message> List(const SQLite::Database& database, const char* sql, const ListRange& range,
                     const std::function<bool(const Message&)>& wanted = nullptr) {
  Query query(database, sql, range.after);
  Listed<Message> listed;
  size_t bytes = 0;
  int64_t position = 0;
  while (query.executeStep()) {
    if (listed.items.size() == range.max_items || bytes >= range.max_bytes) {
      listed.next = position;
      break;
    }
    auto item = query.Parse<Message>();
    if (wanted && !wanted(item)) continue;
    listed.items.push_back(std::move(item));
    bytes += query.getColumn(0).getBytes();
    position = query.getColumn(1).getInt64();
  }
  return listed;
}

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

void InsertReport(const SQLite::Database& database, const v1::Report& report) {
  Query(database, "INSERT INTO reports (id, name, message) VALUES (?, ?, ?)", report.id(),
        report.name(), report)
      .exec();
}

}  // namespace

Catalog::Catalog(std::string path) : path_(std::move(path)) {}
Catalog::~Catalog() = default;

template <typename Work>
auto Catalog::Guarded(Work work) -> decltype(work()) {
  const std::lock_guard lock(mutex_);
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    return Error(Code::kInternal, "the catalog {}: {}", path_, error.what());
  }
}

Result<std::unique_ptr<Catalog>> Catalog::Open(const std::string& path) {
  // SQLite does not wait its turn when two processes switch a new file to WAL at once.
  ASSIGN_OR_RETURN(const File lock, File::Open(path + ".lock", O_RDWR | O_CREAT));
  lock.Lock();
  // Runs keep their variables here, and SQLite would make the file readable by all. Closing a
  // descriptor drops this process's SQLite locks on it, so an existing file is left alone.
  if (!Exists(path)) {
    RETURN_IF_ERROR(File::Open(path, O_RDWR | O_CREAT).status());
  }
  std::unique_ptr<Catalog> catalog(new Catalog(path));
  RETURN_IF_ERROR(catalog->Guarded([&] {
    catalog->database_ = std::make_unique<SQLite::Database>(
        path, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, kBusyTimeoutMs);
    catalog->database_->exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
    return Migrate(catalog->database_.get(), CatalogMigrations()).In("the catalog " + path);
  }));
  return catalog;
}

Status Catalog::AddToken(const std::string& hash, const TokenRecord& token) {
  return Guarded([&] {
    Query(*database_, "DELETE FROM tokens WHERE expires_unix_ns < ?", UnixNs()).exec();
    Query(*database_, "INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?)", hash, token.name,
          int64_t{token.role}, token.expires_unix_ns)
        .exec();
    return Status();
  });
}

Result<TokenRecord> Catalog::FindToken(const std::string& hash) {
  return Guarded([&]() -> Result<TokenRecord> {
    Query query(*database_, "SELECT name, role, expires_unix_ns FROM tokens WHERE hash = ?", hash);
    if (!query.executeStep()) return Status(Code::kNotFound, "there is no such token");
    return TokenRecord{query.getColumn(0).getString(),
                       static_cast<v1::Role>(query.getColumn(1).getInt()),
                       query.getColumn(2).getInt64()};
  });
}

Status Catalog::DeleteToken(const std::string& hash) {
  return Guarded([&] {
    Query(*database_, "DELETE FROM tokens WHERE hash = ?", hash).exec();
    return Status();
  });
}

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

Status Catalog::AddReport(const v1::Report& report) {
  return Guarded([&] {
    InsertReport(*database_, report);
    return Status();
  });
}

Result<v1::Report> Catalog::FindReport(const std::string& reference) {
  return Guarded([&]() -> Result<v1::Report> {
    if (reference == "latest") {
      Query query(*database_, "SELECT message FROM reports ORDER BY position DESC LIMIT 1");
      if (query.executeStep()) return query.Parse<v1::Report>();
      return Status(Code::kNotFound, "there are no reports yet");
    }
    Query query(*database_,
                "SELECT message FROM reports WHERE id = ?1 OR name = ?1 "
                "ORDER BY id = ?1 DESC, position DESC LIMIT 1",
                reference);
    if (query.executeStep()) return query.Parse<v1::Report>();
    return Error(Code::kNotFound, "there is no report '{}'", reference);
  });
}

Result<Listed<v1::Report>> Catalog::ListReports(
    const ListRange& range, const google::protobuf::Map<std::string, std::string>& tags) {
  const auto has_tags = [&](const v1::Report& report) {
    return std::all_of(tags.begin(), tags.end(), [&](const auto& tag) {
      return report.tags().contains(tag.first) && report.tags().at(tag.first) == tag.second;
    });
  };
  return Guarded([&]() -> Result<Listed<v1::Report>> {
    return List<v1::Report>(*database_,
                            "SELECT message, position FROM reports "
                            "WHERE position < iif(?1, ?1, 1 << 62) ORDER BY position DESC",
                            range, has_tags);
  });
}

Status Catalog::DeleteReport(const std::string& id) {
  return Guarded([&] {
    Query(*database_, "DELETE FROM reports WHERE id = ?", id).exec();
    return Status();
  });
}

}  // namespace warpline::server
