#include "server/store/blob_store.h"

#include <sys/stat.h>

#include "common/file.h"
#include "common/text.h"

namespace warpline::server {
namespace {

constexpr time_t kAbandonedAfterSeconds = time_t{24} * 60 * 60;
constexpr std::array kFolders = {"reports", "arriving", "uploads", "output", "indexes"};

}  // namespace

std::string BlobStore::FolderOf(Kind kind) const {
  return Format("{}/{}", directory_, kFolders[static_cast<size_t>(kind)]);
}

Status BlobStore::Prepare() const {
  for (const char* folder : kFolders) {
    RETURN_IF_ERROR(MakeDirectories(directory_ + "/" + folder));
  }
  return {};
}

std::string BlobStore::PathOf(Kind kind, const std::string& id) const {
  return Format("{}/{}{}", FolderOf(kind), id, kind == Kind::kReport ? ".wlr" : "");
}

uint64_t BlobStore::Size(Kind kind, const std::string& id) const {
  return FileSize(PathOf(kind, id));
}

Result<std::string> BlobStore::Read(Kind kind, const std::string& id, uint64_t offset,
                                    size_t size) const {
  ASSIGN_OR_RETURN(const File file, File::Open(PathOf(kind, id), O_RDONLY));
  ASSIGN_OR_RETURN(const uint64_t length, file.Size());
  if (offset >= length) return std::string();
  return file.ReadAt(offset, std::min<uint64_t>(size, length - offset));
}

Result<uint64_t> BlobStore::Append(Kind kind, const std::string& id, uint64_t offset,
                                   std::string_view data) {
  const std::lock_guard lock(append_mutexes_[TextHash()(id) % append_mutexes_.size()]);
  ASSIGN_OR_RETURN(const File file, File::Open(PathOf(kind, id), O_WRONLY | O_CREAT));
  ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  if (offset != size) return size;
  if (size + data.size() > kMaxBytes) {
    return Error(Code::kFailedPrecondition, "the file is past the limit of {} GiB",
                 kMaxBytes >> 30);
  }
  RETURN_IF_ERROR(file.WriteAt(size, data));
  return size + data.size();
}

Status BlobStore::Sync(Kind kind, const std::string& id) const {
  if (Size(kind, id) == 0) return {};
  ASSIGN_OR_RETURN(const File file, File::Open(PathOf(kind, id), O_RDONLY));
  return file.Sync();
}

Status BlobStore::Publish(Kind from, const std::string& id) const {
  return RenameDurably(PathOf(from, id), PathOf(Kind::kReport, id));
}

void BlobStore::Remove(Kind kind, const std::string& id) const { RemoveTree(PathOf(kind, id)); }

void BlobStore::RemoveAbandonedUploads() const {
  for (const std::string& id : ListDirectory(FolderOf(Kind::kUpload))) {
    struct stat status {};
    if (stat(PathOf(Kind::kUpload, id).c_str(), &status) == 0 &&
        time(nullptr) - status.st_mtime > kAbandonedAfterSeconds) {
      Remove(Kind::kUpload, id);
    }
  }
}

}  // namespace warpline::server
