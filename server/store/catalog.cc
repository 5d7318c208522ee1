#include "server/store/catalog.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "server/store/migrations.h"
#include "server/store/query.h"
#include "server/store/report_index.h"

namespace warpline::server {
namespace {

constexpr int kBusyTimeoutMs = 30'000;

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

void InsertReport(const SQLite::Database& database, v1::Report report) {
  v1::KernelNames kernels;
  if (report.summary().has_kernel_names()) {
    kernels.Swap(report.mutable_summary()->mutable_kernel_names());
    report.mutable_summary()->clear_kernel_names();
  }
  Query(database, "INSERT INTO reports (id, name, message) VALUES (?, ?, ?)", report.id(),
        report.name(), report)
      .exec();
  const int64_t position = database.getLastInsertRowid();
  IndexReport(database, position, report);
  IndexKernels(database, position, kernels);
}

std::optional<int64_t> PositionOfReport(const SQLite::Database& database, const std::string& id) {
  return Query(database, "SELECT position FROM reports WHERE id = ?", id).Number();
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
    const Status migrated = Migrate(catalog->database_.get(), CatalogMigrations());
    if (migrated.ok()) IndexWaitingReports(catalog->database_.get());
    return migrated.In("the catalog " + path);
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
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    InsertReport(*database_, report);
    transaction.commit();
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

Result<v1::Report> Catalog::UpdateReport(const std::string& id,
                                         const std::function<Status(v1::Report&)>& change) {
  return Guarded([&]() -> Result<v1::Report> {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    Query query(*database_, "SELECT message, position FROM reports WHERE id = ?", id);
    if (!query.executeStep()) return Error(Code::kNotFound, "there is no report '{}'", id);
    auto report = query.Parse<v1::Report>();
    const int64_t position = query.getColumn(1).getInt64();
    query.reset();
    RETURN_IF_ERROR(change(report));
    Query(*database_, "UPDATE reports SET name = ?, message = ? WHERE position = ?", report.name(),
          report, position)
        .exec();
    IndexReport(*database_, position, report);
    transaction.commit();
    return report;
  });
}

Result<v1::ListReportsResponse> Catalog::SearchReports(const ReportSearch& search) {
  return Guarded([&] {
    // The page and its counts come from one state of the file.
    const SQLite::Transaction snapshot(*database_);
    return SearchReportIndex(*database_, search);
  });
}

Result<Listed<v1::Report>> Catalog::ListReports(
    const ListRange& range, const google::protobuf::Map<std::string, std::string>& tags) {
  ReportSearch search = {.page_token = range.after == 0 ? "" : std::to_string(range.after),
                         .max_items = range.max_items,
                         .max_bytes = range.max_bytes};
  *search.filter.mutable_tags() = tags;
  ASSIGN_OR_RETURN(const v1::ListReportsResponse found, SearchReports(search));
  return Listed<v1::Report>{{found.reports().begin(), found.reports().end()},
                            ParseInteger<int64_t>(found.next_page()).value_or(0)};
}

Result<v1::FilterChoices> Catalog::ListFilterChoices(const std::string& tag_text) {
  return Guarded(
      [&]() -> Result<v1::FilterChoices> { return FilterChoicesOf(*database_, tag_text); });
}

Result<std::string> Catalog::ReportWithoutKernelNames() {
  return Guarded([&]() -> Result<std::string> {
    Query query(*database_,
                "SELECT id FROM report_facts JOIN reports USING (position) "
                "WHERE kernel_set IS NULL ORDER BY position DESC LIMIT 1");
    return query.executeStep() ? query.getColumn(0).getString() : std::string();
  });
}

Status Catalog::SetKernelNames(const std::string& id, const v1::KernelNames& kernels) {
  return Guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    if (const auto position = PositionOfReport(*database_, id)) {
      IndexKernels(*database_, *position, kernels);
    }
    transaction.commit();
    return Status();
  });
}

Status Catalog::DeleteReport(const std::string& id) {
  return Guarded([&] {
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    if (const auto position = PositionOfReport(*database_, id))
      UnindexReport(*database_, *position);
    Query(*database_, "DELETE FROM reports WHERE id = ?", id).exec();
    transaction.commit();
    return Status();
  });
}

}  // namespace warpline::server
