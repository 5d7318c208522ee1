#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpline::agent {

// Whether the kernel waits for other GPUs, which would never answer its second pass. Takes a
// demangled name. Beyond NCCL and NVSHMEM this is a guess from words in the name, and a word that
// the user's `pattern` spells out does not count.
bool WaitsForPeers(std::string_view name, std::string_view pattern);

// Names a few kernels in a note as -k sees them, and counts the others.
class KernelList {
 public:
  // Takes a demangled name.
  void Add(std::string_view name);

  bool empty() const { return shown_.empty(); }
  // "a, b, c and 4 more"
  std::string Text() const;

 private:
  std::vector<std::string> shown_;
  uint64_t more_ = 0;
};

// Says why `kernels`, which wait for peers, were left out.
std::string CommunicationNote(const KernelList& kernels);

}  // namespace warpline::agent
