// As soon as it is loaded, a copy of this library does what its file's name says.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

__attribute__((constructor)) void MisbehaveAsNamed() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&MisbehaveAsNamed), &self);
  const char* name = basename(self.dli_fname);
  dprintf(STDOUT_FILENO, "{\"noise\": true}\n");
  dprintf(STDERR_FILENO, "noise\n");
  if (std::strstr(name, "crashes") != nullptr) std::abort();
  if (std::strstr(name, "exits") != nullptr) _exit(0);
  while (std::strstr(name, "hangs") != nullptr) pause();
}

}  // namespace
