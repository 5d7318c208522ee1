#include "common/sent_files.h"

#include <algorithm>
#include <climits>
#include <set>

#include "common/text.h"
#include "common/token.h"
#include "common/units.h"

namespace warpline {
namespace {

constexpr size_t kMaxSentPathBytes = 1024;
// With the hashes, this leaves room for the command in a RunSpec.
constexpr size_t kMaxBytesOfSentPaths = size_t{128} << 10;

Status CheckSentPath(const std::string& path) {
  if (path.size() > kMaxSentPathBytes) {
    return Error(Code::kInvalidArgument, "a sent file's path holds at most {} bytes: {}",
                 FormatCount(kMaxSentPathBytes), path);
  }
  const auto is_plain = [](std::string_view name) {
    return !name.empty() && name != "." && name != ".." && name.size() <= NAME_MAX &&
           name.find('\0') == std::string_view::npos;
  };
  if (IsUtf8(path) && std::ranges::all_of(Split(path, '/'), is_plain)) return {};
  return Error(Code::kInvalidArgument,
               "cannot send '{}': a path must be relative, in UTF-8, and made of names of 1 to {} "
               "bytes other than . and ..",
               ToUtf8(path), NAME_MAX);
}

}  // namespace

Status CheckSentPaths(const v1::RunSpec& spec) {
  if (spec.sent_size() > kMaxSentFiles) {
    return Error(Code::kInvalidArgument, "a run can send at most {} files",
                 FormatCount(kMaxSentFiles));
  }
  std::set<std::string_view> paths;
  size_t bytes = 0;
  for (const v1::SentFile& file : spec.sent()) {
    RETURN_IF_ERROR(CheckSentPath(file.path()));
    if (!paths.insert(file.path()).second) {
      return Error(Code::kInvalidArgument, "two files are sent as {}", file.path());
    }
    bytes += file.path().size();
  }
  if (bytes > kMaxBytesOfSentPaths) {
    return Error(Code::kInvalidArgument, "the sent files' paths hold at most {} KiB in all",
                 kMaxBytesOfSentPaths >> 10);
  }
  for (const std::string_view path : paths) {
    for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      if (!paths.contains(path.substr(0, end))) continue;
      return Error(Code::kInvalidArgument, "{} is sent both as a file and as a directory",
                   path.substr(0, end));
    }
  }
  return {};
}

Status CheckSentFiles(const v1::RunSpec& spec) {
  if (!spec.sent().empty() && !spec.directory().empty() && !spec.directory_is_optional()) {
    return {Code::kInvalidArgument,
            "a run that sends files runs in their scratch directory, and can name no other"};
  }
  RETURN_IF_ERROR(CheckSentPaths(spec));
  for (const v1::SentFile& file : spec.sent()) {
    if (!IsSha256Hex(file.sha256())) {
      return Error(Code::kInvalidArgument, "{} needs its SHA-256, as 64 small hexadecimal digits",
                   file.path());
    }
    if (file.upload().empty() ? file.bytes() > 0 : !IsId(file.upload())) {
      return Error(Code::kInvalidArgument, "{} needs the id of its upload", file.path());
    }
  }
  return {};
}

uint64_t SentBytes(const v1::RunSpec& spec) {
  uint64_t bytes = 0;
  for (const v1::SentFile& file : spec.sent()) bytes += std::min(file.bytes(), UINT64_MAX - bytes);
  return bytes;
}

Status CheckHostTakes(const v1::RunSpec& spec, const std::string& host, uint64_t max_bytes) {
  if (spec.sent().empty()) return {};
  if (max_bytes == 0) {
    return Error(Code::kFailedPrecondition, "{} takes no sent files; its agent needs --allow-send",
                 host);
  }
  if (SentBytes(spec) <= max_bytes) return {};
  return Error(Code::kFailedPrecondition,
               "the files hold {}, which is past the {} that {} takes (its agent's --max-send)",
               FormatBytes(SentBytes(spec)), FormatBytes(max_bytes), host);
}

}  // namespace warpline
