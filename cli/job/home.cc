#include "cli/job/home.h"

#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/file.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

// SQLite's shared memory does not reach from host to host on these, and their locks may not.
constexpr auto kNetworkFileSystems = std::to_array<uint32_t>({
    0x6969,      // NFS
    0x517b,      // SMB
    0xff534d42,  // CIFS
    0xfe534d42,  // SMB2
    0x0bd00bd0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0x00c36400,  // CephFS
    0xaad7aaea,  // PanFS
    0x18031977,  // WekaFS
    0x5346414f,  // OpenAFS
    0x6b414653,  // The kernel's AFS
    0x01161970,  // GFS2
    0x7461636f,  // OCFS2
});

// FUSE serves sshfs, GlusterFS and object stores, but also a rootless container's own files.
constexpr uint32_t kFuseFileSystem = 0x65735546;
constexpr auto kLocalFuseTypes = std::to_array<std::string_view>(
    {"fuseblk", "fuse.fuse-overlayfs", "fuse.gocryptfs", "fuse.encfs"});

bool IsLocalFuse(const std::string& path) {
  const Result<std::string> mounts = ReadFile("/proc/self/mounts");
  if (!mounts.ok()) return false;
  std::string_view point;
  std::string_view type;
  for (const std::string_view line : Split(*mounts, '\n')) {
    const std::vector<std::string_view> fields = Split(line, ' ');
    if (fields.size() < 3 || fields[1].size() < point.size()) continue;
    if (fields[1] == "/" || (path + "/").starts_with(Format("{}/", fields[1]))) {
      point = fields[1];
      type = fields[2];
    }
  }
  return std::ranges::count(kLocalFuseTypes, type) > 0;
}

}  // namespace

std::string WhyHomeIsUnfit(std::string home) {
  // It is made at first use.
  while (access(home.c_str(), F_OK) != 0 && DirectoryOf(home) != home) home = DirectoryOf(home);
  struct statfs system = {};
  if (statfs(home.c_str(), &system) == 0) {
    const auto type = static_cast<uint32_t>(system.f_type);
    if (std::ranges::count(kNetworkFileSystems, type) > 0 ||
        (type == kFuseFileSystem && !IsLocalFuse(home))) {
      return "is on a network file system";
    }
  }
  return access(home.c_str(), W_OK | X_OK) == 0 ? "" : "cannot be written";
}

}  // namespace warpline::cli
