#include "agent/share/shared_directory.h"

#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <filesystem>

#include "agent/collector/socket_address.h"
#include "agent/launcher/protocol.h"
#include "agent/run/collector_socket.h"
#include "common/log.h"

namespace warpline::agent {
namespace {

// Whoever can write there chooses what every pod runs.
Status PrepareDirectory(const std::string& path) {
  std::error_code ignored;
  std::filesystem::create_directories(path, ignored);
  struct stat status {};
  if (access(path.c_str(), W_OK | X_OK) != 0 || stat(path.c_str(), &status) != 0) {
    return ErrnoError("the agent's user cannot write there");
  }
  if (status.st_uid == geteuid()) {
    chmod(path.c_str(), (status.st_mode & 07755) | 0755);
  } else if ((status.st_mode & S_IWOTH) != 0) {
    Log(LogLevel::kWarning, "anyone can replace the launcher in {}; give it to the agent's user",
        path);
  }
  if (struct statvfs mount{};
      statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0) {
    Log(LogLevel::kWarning, "{} is mounted noexec, so the launcher may not start from it", path);
  }
  return {};
}

// Not a lock file, which a pod could take while the agent restarts.
bool IsServed(const std::string& socket_path) {
  const UniqueFd probe(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  return wire::UseSocketName(probe.get(), socket_path.c_str(), connect) || errno == EAGAIN;
}

Status PublishFile(const std::string& source, const std::string& directory,
                   const std::string& name) {
  const std::string partial = directory + "/.partial";
  const UniqueFd from(open(source.c_str(), O_RDONLY | O_CLOEXEC));
  if (!from.valid()) return ErrnoError("cannot open " + source);
  RemoveTree(partial);
  UniqueFd to(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  ssize_t count = to.valid() ? 1 : -1;
  while (count > 0) count = sendfile(to.get(), from.get(), nullptr, kTransferBytes);
  if (count < 0 || fchmod(to.get(), 0755) != 0) {
    Status status = ErrnoError("cannot write " + name);
    RemoveTree(partial);
    return status;
  }
  // A file that is open for writing cannot be executed.
  to.Close();
  return RenameDurably(partial, Format("{}/{}", directory, name));
}

// On a full disk the files of the last start serve, so that the agent can still empty its spool.
Status PublishOrKeep(const std::string& source, const std::string& directory,
                     const std::string& name) {
  Status status = PublishFile(source, directory, name);
  if (status.code() != Code::kResourceExhausted || !Exists(Format("{}/{}", directory, name))) {
    return status;
  }
  Log(LogLevel::kWarning, "{}; the earlier one stays in {}", status.message(), directory);
  return {};
}

}  // namespace

Result<SharedDirectory> SharedDirectory::Publish(const std::string& directory,
                                                 const std::string& collector,
                                                 const std::string& cupti) {
  SharedDirectory shared;
  std::error_code ignored;
  shared.path_ = std::filesystem::absolute(directory, ignored);
  const std::string& path = shared.path_;
  RETURN_IF_ERROR(PrepareDirectory(path));
  const std::string socket_path = Format("{}/{}", path, launch::kSocketFile);
  if (IsServed(socket_path)) {
    return Status(Code::kFailedPrecondition, "another agent is sharing this directory");
  }

  if (!cupti.empty()) {
    // The collector knows a loaded CUPTI by this start of its name.
    shared.cupti_file_ = "libcupti.so";
    RETURN_IF_ERROR(PublishOrKeep(cupti, path, shared.cupti_file_));
  }
  RETURN_IF_ERROR(PublishOrKeep(collector, path, launch::kCollectorFile));
  const std::string launcher = Format("{}/{}", DirectoryOf(collector), launch::kLauncherFile);
  RETURN_IF_ERROR(PublishOrKeep(launcher, path, launch::kLauncherFile));

  const std::string runs = Format("{}/{}", path, launch::kRunsFolder);
  RemoveTree(runs);
  if (mkdir(runs.c_str(), 0700) != 0 || chmod(runs.c_str(), 0711) != 0) {
    return ErrnoError("cannot make " + runs);
  }
  unlink(socket_path.c_str());
  ASSIGN_OR_RETURN(shared.listener_, ListenLocally(socket_path));
  return shared;
}

std::string SharedDirectory::RunSocketPath(const std::string& run) const {
  return Format("{}/{}/{}", path_, launch::kRunsFolder, run);
}

}  // namespace warpline::agent
