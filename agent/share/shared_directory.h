#pragma once

#include <string>

#include "common/file.h"

namespace warpline::agent {

// The directory that containers mount: the launcher, the collector, CUPTI and the sockets. Its
// files stay when the agent ends, because pods name the launcher as their entry point.
class SharedDirectory {
 public:
  // Each file is replaced in one step, so a program never meets half of one, and one that has the
  // old file open keeps it. `cupti` may be empty. Fails if another agent serves there.
  static Result<SharedDirectory> Publish(const std::string& directory, const std::string& collector,
                                         const std::string& cupti);

  const std::string& path() const { return path_; }
  int listener() const { return listener_.get(); }
  // Relative to the directory, or empty.
  const std::string& cupti_file() const { return cupti_file_; }
  std::string RunSocketPath(const std::string& run) const;

 private:
  std::string path_;
  std::string cupti_file_;
  UniqueFd listener_;
};

}  // namespace warpline::agent
