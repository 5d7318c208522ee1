// Preloaded, it makes statfs report NFS for whatever lies under FAKE_NFS_ROOT.
#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int statfs(const char* path, struct statfs* system) {
  const int result = static_cast<int>(syscall(SYS_statfs, path, system));
  const char* root = std::getenv("FAKE_NFS_ROOT");
  if (result == 0 && root != nullptr && std::string_view(path).starts_with(root)) {
    system->f_type = NFS_SUPER_MAGIC;
  }
  return result;
}
