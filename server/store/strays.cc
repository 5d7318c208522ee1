#include "server/store/strays.h"

#include <unordered_set>

#include "common/file.h"
#include "common/log.h"
#include "common/token.h"

namespace warpline::server {
namespace {

constexpr std::chrono::hours kLeftBehindAfter{1};
constexpr std::chrono::days kStrayReportsKeptFor{7};

void RemoveLeftover(const std::string& path) {
  if (!IsIdle(path, kLeftBehindAfter)) return;
  RemoveTree(path);
  Log(LogLevel::kInfo, "removed {}, which was left behind", path);
}

void RemoveLeftovers(const std::string& folder, std::initializer_list<std::string_view> suffixes) {
  for (const std::string& name : ListDirectory(folder)) {
    for (const std::string_view suffix : suffixes) {
      if (name.ends_with(suffix)) RemoveLeftover(Format("{}/{}", folder, name));
    }
  }
}

// It is kept for a while, because it may be the catalog that was lost or replaced.
void SetAsideStrayReport(const BlobStore& blobs, const std::string& id) {
  using enum BlobStore::Kind;
  if (!IsIdle(blobs.PathOf(kReport, id), kLeftBehindAfter)) return;
  if (!blobs.Move(kReport, kStray, id).ok()) return;
  Log(LogLevel::kWarning, "the catalog does not know {}, which will be deleted in {} days",
      blobs.PathOf(kStray, id), kStrayReportsKeptFor.count());
}

void RemoveDeadLocks(const std::string& folder) {
  for (const std::string& owner : ListDirectory(folder)) {
    if (!IsId(owner)) continue;
    const Result<File> lock = File::Open(Format("{}/{}", folder, owner), O_RDONLY);
    if (lock.ok() && !lock->IsLocked()) RemoveLeftover(lock->path());
  }
}

}  // namespace

void SweepStrays(const BlobStore& blobs, const Holdings& holdings) {
  using enum BlobStore::Kind;
  std::unordered_set<std::string_view> reports;
  std::unordered_set<std::string_view> runs;
  std::unordered_set<std::string_view> open_runs;
  for (const Holdings::Report& report : holdings.reports) reports.insert(report.id);
  for (const Holdings::Run& run : holdings.runs) {
    runs.insert(run.id);
    if (!run.ended) open_runs.insert(run.id);
  }

  for (const std::string& id : blobs.Ids(kStray)) {
    if (IsIdle(blobs.PathOf(kStray, id), kStrayReportsKeptFor)) {
      RemoveLeftover(blobs.PathOf(kStray, id));
    }
  }
  for (const std::string& id : blobs.Ids(kReport)) {
    if (!reports.contains(id) && !open_runs.contains(id)) SetAsideStrayReport(blobs, id);
  }
  for (const std::string& id : blobs.Ids(kRunReport)) {
    if (!open_runs.contains(id)) RemoveLeftover(blobs.PathOf(kRunReport, id));
  }
  for (const std::string& id : blobs.Ids(kSent)) {
    if (!open_runs.contains(id)) RemoveLeftover(blobs.PathOf(kSent, id));
  }
  for (const std::string& id : blobs.Ids(kRunOutput)) {
    if (!reports.contains(id) && !runs.contains(id)) RemoveLeftover(blobs.PathOf(kRunOutput, id));
  }
  for (const std::string& id : blobs.Ids(kIndex)) {
    if (reports.contains(id) || Exists(blobs.PathOf(kReport, id))) {
      RemoveLeftovers(blobs.PathOf(kIndex, id), {".partial"});
    } else {
      RemoveLeftover(blobs.PathOf(kIndex, id));
    }
  }
  blobs.RemoveAbandonedUploads();
  RemoveLeftovers(blobs.FolderOf(kUpload), {".unpacked", ".converted"});
  RemoveDeadLocks(blobs.directory() + "/locks");
}

}  // namespace warpline::server
