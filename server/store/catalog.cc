#include "server/store/catalog.h"

#include "common/file.h"
#include "server/store/catalog_internal.h"
#include "server/store/migrations.h"
#include "server/store/report_index.h"

namespace warpline::server {
namespace {

constexpr int kBusyTimeoutMs = 30'000;

}  // namespace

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
    catalog->database_->exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
    const Status migrated = Migrate(catalog->database_.get(), CatalogMigrations());
    if (migrated.ok()) IndexWaitingReports(catalog->database_.get());
    return migrated.In("the catalog " + path);
  }));
  return catalog;
}

}  // namespace warpline::server
