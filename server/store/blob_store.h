#pragma once

#include <array>
#include <mutex>
#include <string>
#include <string_view>

#include "common/status.h"

namespace warpline::server {

// Files by kind and id, in a directory. Callers pass ids from NewId, never a user's text.
class BlobStore {
 public:
  enum class Kind {
    kReport,
    // A report that is still arriving, from a run or from a user.
    kRunReport,
    kUpload,
    kRunOutput,
    // A directory of what can be built again from a report.
    kIndex,
  };

  static constexpr uint64_t kMaxBytes = uint64_t{16} << 30;

  explicit BlobStore(std::string directory) : directory_(std::move(directory)) {}
  Status Prepare() const;

  std::string PathOf(Kind kind, const std::string& id) const;
  uint64_t Size(Kind kind, const std::string& id) const;
  // Empty past the end.
  Result<std::string> Read(Kind kind, const std::string& id, uint64_t offset, size_t size) const;
  // Ignores data whose offset is not the blob's size, and returns the size.
  Result<uint64_t> Append(Kind kind, const std::string& id, uint64_t offset, std::string_view data);
  Status Sync(Kind kind, const std::string& id) const;
  // Makes an arrived file a report, durably.
  Status Publish(Kind from, const std::string& id) const;
  void Remove(Kind kind, const std::string& id) const;
  // Those that nobody has added to for a day.
  void RemoveAbandonedUploads() const;

 private:
  std::string FolderOf(Kind kind) const;

  std::string directory_;
  // A repeated call may overtake the first; appends to one blob take turns.
  std::array<std::mutex, 16> append_mutexes_;
};

}  // namespace warpline::server
