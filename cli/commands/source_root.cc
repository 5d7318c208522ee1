#include "cli/commands/source_root.h"

#include <algorithm>
#include <climits>
#include <span>

#include "common/file.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

constexpr uint64_t kMaxSourceBytes = uint64_t{16} << 20;

}  // namespace

Result<SourceRoot> SourceRoot::Open(const std::string& directory) {
  std::error_code error;
  std::filesystem::path root = std::filesystem::canonical(directory, error);
  if (error || !std::filesystem::is_directory(root, error)) {
    return Error(Code::kInvalidArgument, "--source-root takes a directory, and '{}' is none",
                 directory);
  }
  return SourceRoot(std::move(root));
}

std::optional<std::string> SourceRoot::TextOf(std::string_view recorded) const {
  if (recorded.size() > PATH_MAX) return std::nullopt;
  const std::string normal = std::filesystem::path(recorded).lexically_normal().relative_path();
  const std::vector<std::string_view> parts = Split(normal, '/');
  for (size_t first = 0; first < parts.size(); ++first) {
    std::error_code error;
    const std::filesystem::path path =
        std::filesystem::canonical(root_ / Join(std::span(parts).subspan(first), "/"), error);
    if (error || std::ranges::mismatch(root_, path).in1 != root_.end()) continue;
    if (!std::filesystem::is_regular_file(path, error) || FileSize(path) > kMaxSourceBytes)
      continue;
    if (const Result<std::string> text = ReadFile(path); text.ok()) return ToUtf8(*text);
  }
  return std::nullopt;
}

}  // namespace warpline::cli
