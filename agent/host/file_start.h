#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "common/file.h"

namespace warpline::agent {

// At most `max_bytes` of a file that may be anything, even endless. Empty if it cannot be read.
inline std::string StartOfFile(const std::string& path, size_t max_bytes) {
  const Result<File> file = File::Open(path, O_RDONLY | O_NONBLOCK);
  if (!file.ok()) return {};
  Result<std::string> text = file->ReadAt(0, std::min<uint64_t>(FileSize(path), max_bytes));
  return text.ok() ? *std::move(text) : std::string();
}

}  // namespace warpline::agent
