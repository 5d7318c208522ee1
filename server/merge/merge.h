// Makes one report, on one clock, of several ranks' or hosts' (docs/schedulers.md).
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/file.h"
#include "warpline/v1/report.pb.h"

namespace warpline::server {

// Also of the parts that merged reports bring with them.
constexpr size_t kMaxMergeParts = 1024;

struct MergePart {
  // A .wlr file from anyone, which may be cut short or itself merged. Absent if the part is
  // missing altogether.
  std::optional<File> file;
  // If empty, the one that the file names.
  std::string host;
  // The file or run that it came from, as the user knows it. Errors name it.
  std::string source;
  // Why it is missing or incomplete, as a clause such as "the agent disconnected".
  std::string failure;
};

struct MergeOptions {
  // If empty, what the parts' names have in common.
  std::string name;
  // Added to those that all parts share.
  std::map<std::string, std::string> tags;
  // A file that cannot be read counts as a missing part, instead of failing the merge.
  bool skip_unreadable = false;
  // Called as the result grows. A failure ends the merge.
  std::function<Status()> check_room = [] { return Status(); };
};

// Writes the report at `path`, or leaves nothing there. One readable part is enough. Memory follows
// the parts' tables, not their events.
//
// The result keeps the clock of one part: the lowest rank's, among those with ServerTime entries
// if any has them. That part, and others of its host and boot, are ALIGNMENT_SAME_CLOCK with no
// error. A part that shares a ServerTime.clock with it is ALIGNMENT_SERVER, and its `error_ns` is
// the sum of both sides' largest. Beyond the first and last entry the error grows by 0.5 ms a
// second, so the entries should span the recording.
Status MergeReports(const std::vector<MergePart>& parts, const std::string& path,
                    const MergeOptions& options = {});

}  // namespace warpline::server
