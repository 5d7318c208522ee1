#include "agent/cpu/native/module_cache.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <deque>

#include "agent/cpu/native/memory_image.h"
#include "agent/cpu/native/module.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr int64_t kMaxRunDwarfBytes = int64_t{256} << 20;
constexpr size_t kMaxRunModules = 20'000;
constexpr size_t kMaxRunRoots = 64;
constexpr int kMaxRebuiltImages = 16;
constexpr std::string_view kGeneratedCodeName = "[generated code]";

// Differs after a file was rewritten, or its inode was given to another.
std::string FileVersion(const UniqueFd& fd) {
  struct stat info {};
  if (fstat(fd.get(), &info) != 0) return {};
  return Format("{} {} {}", info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
}

}  // namespace

struct ModuleCache::State {
  struct Known {
    Module* module = nullptr;
    std::string version;
  };

  Module* Add(Module::Origin origin, UniqueFd fd) {
    return &modules.emplace_back(std::move(origin), std::move(fd), &dwarf_budget);
  }
  Module* AddNamed(std::string_view name, UniqueFd fd) {
    return Add({.mapping = {.path = std::string(name)}}, std::move(fd));
  }
  std::shared_ptr<const ProcessRoot> RootOf(pid_t pid);

  Use use = Use::kReport;
  int spare_images = kMaxRebuiltImages;
  std::mutex mutex;
  std::atomic<int64_t> dwarf_budget = kMaxRunDwarfBytes;
  std::deque<Module> modules;
  TextMap<Known> files;
  TextMap<std::shared_ptr<const ProcessRoot>> roots;
  std::shared_ptr<const ProcessRoot> last_root;
  // How many more files may be held open before they are needed, in case they are deleted.
  rlim_t spare_descriptors = 0;
  Module* generated = AddNamed(kGeneratedCodeName, {});
  Module* vdso = AddNamed("[vdso]", OpenVdso());
};

std::shared_ptr<const ProcessRoot> ModuleCache::State::RootOf(pid_t pid) {
  auto root = std::make_shared<const ProcessRoot>(ProcessRoot::Of(pid));
  // A process that has exited most likely saw what the last one did. A file is checked anyway.
  if (root->identity.empty() && last_root) return last_root;
  if (const auto known = roots.find(root->identity); known != roots.end()) {
    return last_root = known->second;
  }
  if (roots.size() < kMaxRunRoots) roots.emplace(root->identity, root);
  return last_root = root;
}

ModuleCache::ModuleCache(Use use) : state_(std::make_unique<State>()) {
  state_->use = use;
  if (use == Use::kInspection) state_->dwarf_budget = 0;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  state_->spare_descriptors = limit.rlim_cur / 8;
}

ModuleCache::~ModuleCache() = default;

Module* ModuleCache::Open(pid_t pid, const Mapping& mapping) {
  // A 32-bit process has another vDSO.
  if (mapping.path == "[vdso]" && mapping.start > UINT32_MAX) return state_->vdso;
  if (mapping.inode == 0) return state_->generated;

  const std::lock_guard lock(state_->mutex);
  std::shared_ptr<const ProcessRoot> root = state_->RootOf(pid);
  UniqueFd fd = root->OpenMapped(pid, mapping);
  const std::string version = FileVersion(fd);
  const std::string key =
      Format("{} {} {}", mapping.device, mapping.inode, ModulePath(mapping.path));
  const auto known = state_->files.find(key);
  if (known != state_->files.end() && (!fd.valid() || known->second.version == version)) {
    return known->second.module;
  }
  if (state_->modules.size() >= kMaxRunModules) return state_->generated;
  if (!fd.valid() && state_->use == Use::kInspection && state_->spare_images > 0) {
    --state_->spare_images;
    fd = ImageFromMemory(pid, mapping);
  } else if (state_->spare_descriptors == 0) {
    fd.Close();
  } else {
    --state_->spare_descriptors;
  }
  Module* module = state_->Add({std::move(root), pid, mapping}, std::move(fd));
  state_->files[key] = {module, version};
  return module;
}

}  // namespace warpline::agent
