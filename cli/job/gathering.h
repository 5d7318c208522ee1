// Where the ranks of a job leave their reports until the last of them merges these: a directory for
// each launch under FILE.parts. Ranks on many hosts share nothing else, so it uses only what NFS
// makes atomic (mkdir, O_EXCL, rename, unlink), and reads the directory only after changing it,
// which renews what the host has cached of it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/status.h"

namespace warpline::cli {

inline std::string PartsDirectoryOf(const std::string& file) { return file + ".parts"; }

// "rank-3.wlr", and back.
std::string PartName(uint32_t rank);
std::optional<uint32_t> RankOfPart(std::string_view name);

class Gathering {
 public:
  // `launch` is alike for all ranks. What an earlier job left under the same one is kept apart.
  static Result<std::unique_ptr<Gathering>> Join(const std::string& file, const std::string& launch,
                                                 uint32_t rank);
  Gathering(const Gathering&) = delete;
  // Leaves, unlocks, and removes the directories if nothing is left in them.
  ~Gathering();

  const std::string& directory() const { return directory_; }
  // It exists, and is this rank's to write until Leave.
  std::string part() const { return directory_ + "/" + PartName(rank_); }
  void Leave();

  // After Leave: the paths of the parts to merge, by rank, with the lock taken. Empty if there are
  // none, or if another rank is running or merging, which will then find them. A rank that died
  // counts as running unless it ran on this host.
  std::map<uint32_t, std::string> TakeParts();
  // Removes the parts, which are now elsewhere, and unlocks. Others may have come meanwhile.
  void Discard(const std::map<uint32_t, std::string>& parts);

 private:
  Gathering(std::string directory, uint32_t rank) : directory_(std::move(directory)), rank_(rank) {}

  std::string MarkPath(uint32_t rank) const;
  std::string LockPath() const { return directory_ + "/merging"; }
  // Fails with kAlreadyExists if the directory is an earlier job's.
  Status Enter();
  // Empty if a rank is running.
  std::map<uint32_t, std::string> EndedParts() const;
  void Unlock();

  std::string directory_;
  uint32_t rank_;
  bool running_ = false;
  bool locked_ = false;
};

}  // namespace warpline::cli
