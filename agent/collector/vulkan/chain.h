// Reads and changes the lists of structures that hang on `pNext`.
#pragma once

#include "agent/collector/layers/vector.h"
#include "agent/collector/vulkan/functions.h"

namespace warpline::collector::vulkan {

// Null if the chain has none.
template <typename Structure>
const Structure* FindInChain(const void* chain, VkStructureType type) {
  const auto* link = static_cast<const VkBaseInStructure*>(chain);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<const Structure*>(link);
}

// The program's structures may be read-only, so a change is made in a copy, which this owns.
class ChainEditor {
 public:
  ~ChainEditor();

  // Replaces the chain's structure of `type`, and those before it, with copies. Null if it has
  // none, or if that fails.
  template <typename Structure>
  Structure* Edit(const void** chain, VkStructureType type) {
    return static_cast<Structure*>(CopyUpTo(chain, type));
  }

 private:
  void* CopyUpTo(const void** chain, VkStructureType type);
  VkBaseInStructure* CopyOf(const void* structure);

  Vector<void*> copies_;
};

// A list of extensions' names, with some added.
class ExtensionList {
 public:
  ExtensionList(const char* const* names, uint32_t count) : own_(names, count) {}

  // False if memory is short.
  bool Add(const char* name);

  const char* const* names() const { return all_.empty() ? own_.data() : all_.data(); }
  uint32_t count() const { return all_.empty() ? own_.size() : all_.size(); }

 private:
  std::span<const char* const> own_;
  Vector<const char*> all_;
};

}  // namespace warpline::collector::vulkan
