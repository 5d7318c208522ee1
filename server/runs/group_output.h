#pragma once

#include <optional>
#include <vector>

#include "server/runs/run_files.h"

namespace warpline::server {

// The output of a run on several hosts: pieces of its members' output in one file, in the order in
// which they arrived, so that a watcher needs one offset and the members can go.
class GroupOutput {
 public:
  GroupOutput(BlobStore* blobs, const RunFiles* files) : blobs_(blobs), files_(files) {}

  // Copies a piece of each member's new output. False if there was none.
  Result<bool> Gather(const v1::Run& group);

  // As RunFiles::ReadOutput. Any thread may call it, while another gathers.
  static Status Read(const BlobStore& blobs, const v1::Run& group, uint64_t offset,
                     v1::WatchRunResponse* response);

 private:
  // Finds how far an earlier server got.
  Status Resume(const v1::Run& group);
  Result<bool> GatherFrom(const v1::Run& group, int member);

  BlobStore* blobs_;
  const RunFiles* files_;
  // Of the whole pieces. Absent until Resume, and after a failure to write.
  std::optional<uint64_t> size_;
  // By member: how much of its output is here.
  std::vector<uint64_t> copied_;
};

}  // namespace warpline::server
