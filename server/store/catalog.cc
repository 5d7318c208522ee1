#include "server/store/catalog.h"

#include <sqlite3.h>

#include "common/deadline.h"
#include "common/file.h"
#include "server/store/catalog_internal.h"
#include "server/store/migrations.h"
#include "server/store/report_index.h"

namespace warpline::server {
namespace {

constexpr int kBusyTimeoutMs = 30'000;
constexpr size_t kMaxIdleReaders = 8;
// More than a ROLLBACK takes, which must not be interrupted.
constexpr int kStepsPerDeadlineCheck = 10'000;

}  // namespace

Status CatalogFailure(const std::string& path, const SQLite::Exception& error) {
  // A full disk is kInternal too, as that is the code on which an agent warns and tries again.
  const bool is_full =
      error.getErrorCode() == SQLITE_FULL || error.getExtendedErrorCode() == SQLITE_IOERR_SHMSIZE;
  return Error(Code::kInternal, "the catalog {}: {}", path,
               is_full ? "the disk is full" : error.what());
}

std::shared_ptr<SQLite::Database> Catalog::BorrowReader() {
  std::unique_ptr<SQLite::Database> reader;
  if (const std::lock_guard lock(readers_mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (reader == nullptr) {
    reader = std::make_unique<SQLite::Database>(path_, SQLite::OPEN_READONLY | SQLite::OPEN_NOMUTEX,
                                                kBusyTimeoutMs);
    // Searches sort in memory, so that they work on a full disk.
    reader->exec("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384");
    sqlite3_progress_handler(
        reader->getHandle(), kStepsPerDeadlineCheck,
        [](void*) { return DeadlineHasPassed() ? 1 : 0; }, nullptr);
  }
  const auto give_back = [this](SQLite::Database* used) {
    std::unique_ptr<SQLite::Database> owned(used);
    // One whose rollback failed would show the same state for ever.
    if (sqlite3_get_autocommit(used->getHandle()) == 0) return;
    const std::lock_guard lock(readers_mutex_);
    if (idle_readers_.size() < kMaxIdleReaders) idle_readers_.push_back(std::move(owned));
  };
  return {reader.release(), give_back};
}

Catalog::Catalog(std::string path) : path_(std::move(path)) {}
Catalog::~Catalog() = default;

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
    catalog->database_->exec(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
        // The log grows while a backup reads, and would otherwise keep its largest size.
        "PRAGMA journal_size_limit = 16777216");
    const Status migrated = Migrate(catalog->database_.get(), CatalogMigrations());
    if (migrated.ok()) IndexWaitingReports(catalog->database_.get());
    return migrated.In("the catalog " + path);
  }));
  return catalog;
}

}  // namespace warpline::server
