// Finds on this machine the sources that a program was built from elsewhere.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "common/status.h"

namespace warpline::cli {

class SourceRoot {
 public:
  static Result<SourceRoot> Open(const std::string& directory);

  // The text of the file under the root whose path is the longest ending of `recorded`. A report
  // may name any path, so neither ".." nor a link leads out of the root.
  std::optional<std::string> TextOf(std::string_view recorded) const;

 private:
  explicit SourceRoot(std::filesystem::path root) : root_(std::move(root)) {}

  std::filesystem::path root_;
};

}  // namespace warpline::cli
