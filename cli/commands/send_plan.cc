#include "cli/commands/send_plan.h"

#include <filesystem>
#include <map>
#include <optional>

#include "cli/output/terminal.h"
#include "common/file.h"
#include "common/process.h"
#include "common/sent_files.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::cli {
namespace {

namespace fs = std::filesystem;

fs::path Tidied(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

bool LeadsOutward(const fs::path& path) {
  return path.is_absolute() || (!path.empty() && *Tidied(path).begin() == "..");
}

// Absolute, with links followed in all but the last name.
fs::path Located(const fs::path& path) {
  const fs::path absolute = Tidied(WorkingDirectory() / path);
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(absolute.parent_path(), error);
  return error ? absolute : folder / absolute.filename();
}

std::optional<fs::path> PathWithin(const fs::path& path, const fs::path& top) {
  const fs::path relative = path.lexically_relative(top);
  return relative.empty() || LeadsOutward(relative) ? std::nullopt : std::optional(relative);
}

fs::path PlaceInScratch(const fs::path& path) {
  if (!LeadsOutward(path)) return Tidied(path);
  return PathWithin(Located(path), WorkingDirectory()).value_or(Located(path).filename());
}

class SendPlanner {
 public:
  Status Add(const std::string& path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error) return Error(Code::kNotFound, "cannot send {}: {}", path, error.message());
    const fs::path place = PlaceInScratch(path);
    tops_.emplace_back(Located(path), place);
    if (fs::is_regular_file(status)) return AddFile(path, place);
    if (!fs::is_directory(status)) {
      return Error(Code::kInvalidArgument, "cannot send {}: it is no file or directory", path);
    }
    tops_.emplace_back(fs::canonical(path, error), place);
    return AddDirectory(path, place);
  }

  Result<std::vector<std::string>> Finish(v1::RunSpec* spec) const {
    if (left_out_ > 0) {
      PrintMessage(Format(
          "warning: not sending {}{}: only files and links to files are sent", first_left_out_,
          left_out_ == 1 ? "" : Format(" and {} more", FormatCount(left_out_ - 1))));
    }
    if (files_.empty()) return Status(Code::kInvalidArgument, "--send names no file to send");
    std::vector<std::string> sources;
    for (const auto& [place, source] : files_) {
      std::error_code ignored;
      v1::SentFile* file = spec->add_sent();
      file->set_path(place);
      file->set_bytes(FileSize(source));
      file->set_executable((fs::status(source, ignored).permissions() & fs::perms::owner_exec) !=
                           fs::perms::none);
      sources.push_back(source);
    }
    RETURN_IF_ERROR(CheckSentPaths(*spec));
    for (std::string& word : *spec->mutable_command()) Redirect(&word);
    return sources;
  }

 private:
  Status AddFile(const fs::path& source, const fs::path& place) {
    // Found now, and not halfway through the upload.
    RETURN_IF_ERROR(File::Open(source, O_RDONLY | O_NONBLOCK).status());
    const auto [entry, added] = files_.emplace(place, source);
    if (std::error_code ignored; !added && !fs::equivalent(entry->second, source, ignored)) {
      return Error(Code::kInvalidArgument, "both {} and {} would be sent as {}", entry->second,
                   source.string(), place.string());
    }
    if (files_.size() <= kMaxSentFiles) return {};
    return Error(Code::kInvalidArgument, "a run can send at most {} files; name fewer with --send",
                 FormatCount(kMaxSentFiles));
  }

  // Links to directories are not followed, since they can form a loop.
  Status AddDirectory(const fs::path& source, const fs::path& place) {
    std::error_code error;
    fs::directory_iterator entry(source, error);
    const fs::directory_iterator end;
    if (!error && entry == end) LeaveOut(source);
    for (; !error && entry != end; entry.increment(error)) {
      const fs::path inner = Tidied(place / entry->path().filename());
      std::error_code ignored;
      if (entry->is_regular_file(ignored)) {
        RETURN_IF_ERROR(AddFile(entry->path(), inner));
      } else if (entry->is_directory(ignored) && !entry->is_symlink(ignored)) {
        RETURN_IF_ERROR(AddDirectory(entry->path(), inner));
      } else {
        LeaveOut(entry->path());
      }
    }
    if (!error) return {};
    return Error(Code::kFailedPrecondition, "cannot send {}: {}", source.string(), error.message());
  }

  void LeaveOut(const fs::path& path) {
    if (left_out_++ == 0) first_left_out_ = path;
  }

  // A word, or what follows its first `=`, that names something sent in a way that would mean
  // another place on the host.
  void Redirect(std::string* word) const {
    const size_t start = LeadsOutward(*word) ? 0 : word->find('=') + 1;
    const fs::path named = word->substr(start);
    if (!LeadsOutward(named)) return;
    for (const auto& [top, place] : tops_) {
      const std::optional<fs::path> rest = PathWithin(Located(named), top);
      if (!rest) continue;
      *word = Format("{}./{}{}", word->substr(0, start), Tidied(place / *rest).string(),
                     word->ends_with('/') ? "/" : "");
      return;
    }
  }

  // Each file's source, by its place in the scratch directory.
  std::map<std::string, std::string> files_;
  // Where each path that was named lies here, and its place there.
  std::vector<std::pair<fs::path, fs::path>> tops_;
  size_t left_out_ = 0;
  std::string first_left_out_;
};

}  // namespace

Result<std::vector<std::string>> PlanSending(const std::vector<std::string>& paths,
                                             v1::RunSpec* spec) {
  SendPlanner planner;
  for (const std::string& path : paths) {
    RETURN_IF_ERROR(planner.Add(path));
  }
  return planner.Finish(spec);
}

}  // namespace warpline::cli
