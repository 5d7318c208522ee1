#include "cli/job/gathering.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "common/file.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

constexpr std::string_view kPartPrefix = "rank-";
constexpr std::string_view kPartSuffix = ".wlr";
constexpr std::string_view kMarkSuffix = ".running";
// Each failed try means that another rank has changed the directories.
constexpr int kMaxJoinTries = 100;

std::optional<uint32_t> NumberBetween(std::string_view prefix, std::string_view name,
                                      std::string_view suffix) {
  if (!name.starts_with(prefix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  if (!name.ends_with(suffix)) return std::nullopt;
  name.remove_suffix(suffix.size());
  return ParseInteger<uint32_t>(name);
}

// A pid means something only on its boot and in its namespace. Empty if those are not known.
std::string PidSpace() {
  const Result<std::string> boot = ReadFile("/proc/sys/kernel/random/boot_id");
  struct stat space = {};
  if (!boot.ok() || stat("/proc/self/ns/pid", &space) != 0) return "";
  return Format("{} {} ", Trim(*boot), space.st_ino);
}

// Fails with kAlreadyExists if another process has made it.
Status CreateOwned(const std::string& path) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_WRONLY | O_CREAT | O_EXCL, 0666));
  // Without its owner it is only never taken for abandoned.
  file.WriteAt(0, Format("{}{}\n", PidSpace(), getpid())).Ignore();
  return {};
}

bool IsAbandoned(const std::string& path) {
  static const std::string space = PidSpace();
  const Result<std::string> owner = ReadFile(path);
  const std::optional<uint32_t> pid = NumberBetween(space, owner.ok() ? *owner : "", "\n");
  if (space.empty() || !pid) return false;
  // One that has died and is not yet reaped has a directory still, but no program.
  std::array<char, 1> target{};
  return readlink(Format("/proc/{}/exe", *pid).c_str(), target.data(), target.size()) < 0 &&
         errno == ENOENT;
}

Status MakeSharedDirectory(const std::string& path) {
  return mkdir(path.c_str(), 0777) == 0 || errno == EEXIST ? Status()
                                                           : ErrnoError("cannot make " + path);
}

}  // namespace

std::string PartName(uint32_t rank) { return Format("{}{}{}", kPartPrefix, rank, kPartSuffix); }

std::optional<uint32_t> RankOfPart(std::string_view name) {
  return NumberBetween(kPartPrefix, name, kPartSuffix);
}

std::string Gathering::MarkPath(uint32_t rank) const {
  return Format("{}/{}{}{}", directory_, kPartPrefix, rank, kMarkSuffix);
}

Status Gathering::Enter() {
  RETURN_IF_ERROR(MakeSharedDirectory(directory_));
  for (const std::string& name : ListDirectory(directory_)) {
    if (!RankOfPart(name) && IsAbandoned(directory_ + "/" + name)) {
      return Error(Code::kAlreadyExists, "{} is an earlier job's", directory_);
    }
  }
  // The mark first, so that nobody finds the part without it.
  RETURN_IF_ERROR(CreateOwned(MarkPath(rank_)));
  Status status = File::Open(part(), O_WRONLY | O_CREAT | O_EXCL, 0666).status();
  running_ = status.ok();
  if (!running_) unlink(MarkPath(rank_).c_str());
  return status;
}

Result<std::unique_ptr<Gathering>> Gathering::Join(const std::string& file,
                                                   const std::string& launch, uint32_t rank) {
  const std::string parts = PartsDirectoryOf(file);
  uint32_t generation = 1;
  Status status;
  for (int tries = 0; tries < kMaxJoinTries; ++tries) {
    RETURN_IF_ERROR(MakeSharedDirectory(parts));
    for (const std::string& name : ListDirectory(parts)) {
      generation = std::max(generation, NumberBetween(launch + ".", name, "").value_or(0));
    }
    std::unique_ptr<Gathering> gathering(
        new Gathering(Format("{}/{}.{}", parts, launch, generation), rank));
    status = gathering->Enter();
    if (status.ok()) return gathering;
    // Otherwise a rank that had ended may just have removed the directory.
    if (status.code() == Code::kAlreadyExists) ++generation;
  }
  return status;
}

void Gathering::Leave() {
  if (!std::exchange(running_, false)) return;
  if (FileSize(part()) == 0) {
    unlink(part().c_str());
  } else if (const Result<File> file = File::Open(part(), O_RDONLY); file.ok()) {
    file->Sync().Ignore();
  }
  unlink(MarkPath(rank_).c_str());
}

std::map<uint32_t, std::string> Gathering::EndedParts() const {
  std::map<uint32_t, std::string> parts;
  for (const std::string& name : ListDirectory(directory_)) {
    const std::string path = directory_ + "/" + name;
    if (NumberBetween(kPartPrefix, name, kMarkSuffix) && !IsAbandoned(path)) return {};
    if (const std::optional<uint32_t> rank = RankOfPart(name)) parts[*rank] = path;
  }
  // Opening a file, unlike stat, asks the server for its size.
  std::erase_if(parts, [](const auto& part) {
    const Result<File> file = File::Open(part.second, O_RDONLY);
    const Result<uint64_t> size = file.ok() ? file->Size() : file.status();
    return size.ok() ? *size == 0 : size.status().code() == Code::kNotFound;
  });
  return parts;
}

std::map<uint32_t, std::string> Gathering::TakeParts() {
  // Whoever fails to lock has left its part before the holder unlocks and looks again.
  while (!EndedParts().empty()) {
    if (IsAbandoned(LockPath())) unlink(LockPath().c_str());
    locked_ = CreateOwned(LockPath()).ok();
    if (!locked_) break;
    if (std::map<uint32_t, std::string> parts = EndedParts(); !parts.empty()) return parts;
    Unlock();
  }
  return {};
}

void Gathering::Discard(const std::map<uint32_t, std::string>& parts) {
  for (const auto& [rank, path] : parts) unlink(path.c_str());
  for (const std::string& name : ListDirectory(directory_)) {
    const std::optional<uint32_t> rank = NumberBetween(kPartPrefix, name, kMarkSuffix);
    if (!rank || !IsAbandoned(MarkPath(*rank))) continue;
    const std::string part = directory_ + "/" + PartName(*rank);
    if (FileSize(part) == 0) unlink(part.c_str());
    unlink(MarkPath(*rank).c_str());
  }
  Unlock();
}

void Gathering::Unlock() {
  if (std::exchange(locked_, false)) unlink(LockPath().c_str());
}

Gathering::~Gathering() {
  Leave();
  Unlock();
  if (rmdir(directory_.c_str()) == 0) rmdir(DirectoryOf(directory_).c_str());
}

}  // namespace warpline::cli
