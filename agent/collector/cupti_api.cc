#include "agent/collector/cupti_api.h"

#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstdio>
#include <cstring>

#include "agent/collector/thread_state.h"

namespace warpline::collector {
namespace {

using Path = std::array<char, PATH_MAX>;

// The path of the first loaded library whose file name starts with `prefix`.
bool FindLoaded(const char* prefix, Path* path) {
  struct Search {
    const char* prefix;
    Path* path;
  } search = {prefix, path};
  const auto visit = [](dl_phdr_info* library, size_t, void* data) {
    const auto* wanted = static_cast<const Search*>(data);
    const char* slash = std::strrchr(library->dlpi_name, '/');
    const char* name = slash != nullptr ? slash + 1 : library->dlpi_name;
    if (std::strncmp(name, wanted->prefix, std::strlen(wanted->prefix)) != 0) return 0;
    std::snprintf(wanted->path->data(), wanted->path->size(), "%s", library->dlpi_name);
    return 1;
  };
  return dl_iterate_phdr(visit, &search) != 0;
}

// The loader gives a later dlopen of the same soname whichever copy came first. Choosing the copy
// that came with the program keeps, say, a later `import torch` from meeting a stranger's.
void* OpenBesideRuntime() {
  Path runtime{};
  if (!FindLoaded("libcudart.so.", &runtime)) return nullptr;
  char* name = std::strrchr(runtime.data(), '/');
  if (name == nullptr) return nullptr;
  *name = '\0';
  const char* major = name + sizeof "/libcudart.so." - 1;
  for (const char* folder : {".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64"}) {
    std::array<char, PATH_MAX + 64> path{};
    std::snprintf(path.data(), path.size(), "%s/%s/libcupti.so.%.2s", runtime.data(), folder,
                  major);
    if (void* library = dlopen(path.data(), RTLD_LAZY)) return library;
  }
  return nullptr;
}

// The agent does not know where a container has mounted its directory.
void* OpenBesideCollector(const char* name) {
  Path path{};
  if (!FindLoaded("libwarpline_", &path)) return nullptr;
  char* slash = std::strrchr(path.data(), '/');
  if (slash == nullptr) return nullptr;
  std::snprintf(slash, path.data() + path.size() - slash, "/%s", name);
  return dlopen(path.data(), RTLD_LAZY);
}

// The loader would answer a name that it knows with the library that it loaded then, and the
// collector itself may have come by descriptor. Hence a spelling that nothing else uses.
void* OpenByDescriptor(int fd) {
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "/proc/self/fd/../fd/%d", fd);
  return dlopen(path.data(), RTLD_LAZY);
}

void* OpenCupti(const char* host_copy, int host_fd) {
  if (Path loaded{}; FindLoaded("libcupti", &loaded)) {
    return dlopen(loaded.data(), RTLD_LAZY | RTLD_NOLOAD);
  }
  if (void* library = OpenBesideRuntime()) return library;
  if (void* library = host_fd >= 0 ? OpenByDescriptor(host_fd) : nullptr) return library;
  if (*host_copy == '\0') return nullptr;
  return *host_copy == '/' ? dlopen(host_copy, RTLD_LAZY) : OpenBesideCollector(host_copy);
}

// 0 if it cannot be told.
int DriverCudaVersion() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  decltype(&cuDriverGetVersion) get_version = nullptr;
  int version = 0;
  if (driver != nullptr && Bind(driver, "cuDriverGetVersion", &get_version)) get_version(&version);
  return version;
}

bool BindAll(void* library, CuptiApi* api) {
  Bind(library, "cuptiSubscribe_v2", &api->SubscribeV2);
#define WL_BIND(name) Bind(library, "cupti" #name, &api->name)
  WL_BIND(GetDeviceId);
  WL_BIND(ActivityConfigureUnifiedMemoryCounter);
  WL_BIND(ActivityEnableAndDump);
  WL_BIND(ActivityEnableRuntimeApi);
  WL_BIND(ActivityEnableDriverApi);
  return WL_BIND(GetResultString) && WL_BIND(GetTimestamp) && WL_BIND(GetCallbackName) &&
         WL_BIND(GetStreamIdEx) && WL_BIND(Subscribe) && WL_BIND(EnableCallback) &&
         WL_BIND(EnableDomain) && WL_BIND(Unsubscribe) && WL_BIND(Finalize) &&
         WL_BIND(SetThreadIdType) && WL_BIND(ActivitySetAttribute) &&
         WL_BIND(ActivityRegisterCallbacks) && WL_BIND(ActivityEnable) &&
         WL_BIND(ActivityDisable) && WL_BIND(ActivityFlushAll) && WL_BIND(ActivityGetNextRecord) &&
         WL_BIND(ActivityGetNumDroppedRecords);
#undef WL_BIND
}

bool Load(const char* host_copy, int host_fd, CuptiApi* api) {
  void* library = api->library != nullptr ? api->library : OpenCupti(host_copy, host_fd);
  decltype(&cuptiGetVersion) get_version = nullptr;
  if (library == nullptr || !Bind(library, "cuptiGetVersion", &get_version)) {
    WriteNote(
        "CUDA was not traced: neither the program nor the host has a libcupti that loads. "
        "Install CUPTI, or start the agent with --cupti PATH.");
    return false;
  }
  api->library = library;
  get_version(&api->version);
  if (CudaMajorOfCupti(api->version) == 0 || !BindAll(library, api)) {
    WriteNote("CUDA was not traced: CUPTI has API version %u, and Warpline reads CUDA 12 and 13.",
              api->version);
    return false;
  }
  if (const int driver = DriverCudaVersion();
      driver != 0 && !DriverRunsCupti(driver, api->version)) {
    WriteNote("CUDA was not traced: CUPTI is from CUDA %d, but the driver runs only CUDA %d.%d.",
              CudaMajorOfCupti(api->version), driver / 1000, driver % 1000 / 10);
    return false;
  }
  return true;
}

}  // namespace

const char* CuptiApi::Describe(CUptiResult result) const {
  const char* text = nullptr;
  GetResultString(result, &text);
  return text != nullptr ? text : "an unknown error";
}

bool DriverHasStarted() {
  // Asked only once, since to a CUPTI that is waiting to leave this is one more CUDA call.
  static bool started = false;
  if (started) return true;
  Path path{};
  void* driver =
      FindLoaded("libcuda.so", &path) ? dlopen(path.data(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (driver == nullptr) return false;
  decltype(&cuDeviceGetCount) count_devices = nullptr;
  int devices = 0;
  started =
      Bind(driver, "cuDeviceGetCount", &count_devices) && count_devices(&devices) == CUDA_SUCCESS;
  dlclose(driver);
  return started;
}

bool LoadCupti(const char* host_copy, int host_fd, CuptiApi* api) {
  const bool loaded = Load(host_copy, host_fd, api);
  // The program must not find our failures when it next asks the loader for its own.
  dlerror();
  return loaded;
}

}  // namespace warpline::collector
