#include "agent/collector/vulkan/chain.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>

namespace warpline::collector::vulkan {
namespace {

// Vulkan does not say how large a structure is, and a program may know newer ones than the layer.
// The largest that can extend a device's creation or a submission has 240 bytes.
constexpr size_t kMaxStructureBytes = 1024;
constexpr size_t kSmallestPageBytes = 4096;

// Through the kernel, which stops at a page that is not there instead of raising a signal.
bool CopyWhatIsReadable(const void* from, void* to) {
  auto* start = static_cast<char*>(const_cast<void*>(from));
  const size_t in_page =
      std::min(kMaxStructureBytes,
               kSmallestPageBytes - reinterpret_cast<uintptr_t>(from) % kSmallestPageBytes);
  const iovec local = {to, kMaxStructureBytes};
  const std::array<iovec, 2> remote = {
      {{start, in_page}, {start + in_page, kMaxStructureBytes - in_page}}};
  return syscall(SYS_process_vm_readv, getpid(), &local, 1, remote.data(), remote.size(), 0) > 0;
}

}  // namespace

ChainEditor::~ChainEditor() {
  for (void* copy : copies_) std::free(copy);
}

VkBaseInStructure* ChainEditor::CopyOf(const void* structure) {
  for (void* copy : copies_) {
    if (copy == structure) return static_cast<VkBaseInStructure*>(copy);
  }
  void* copy = std::calloc(1, kMaxStructureBytes);
  if (copy != nullptr && CopyWhatIsReadable(structure, copy) && copies_.Push(copy)) {
    return static_cast<VkBaseInStructure*>(copy);
  }
  std::free(copy);
  return nullptr;
}

void* ChainEditor::CopyUpTo(const void** chain, VkStructureType type) {
  if (FindInChain<VkBaseInStructure>(*chain, type) == nullptr) return nullptr;
  VkBaseInStructure* copy = CopyOf(*chain);
  if (copy != nullptr) *chain = copy;
  while (copy != nullptr && copy->sType != type) {
    VkBaseInStructure* following = CopyOf(copy->pNext);
    if (following != nullptr) copy->pNext = following;
    copy = following;
  }
  return copy;
}

bool ExtensionList::Add(const char* name) {
  const auto is_it = [name](const char* other) { return std::strcmp(name, other) == 0; };
  if (std::any_of(names(), names() + count(), is_it)) return true;
  return (!all_.empty() || all_.Append(own_)) && all_.Push(name);
}

}  // namespace warpline::collector::vulkan
