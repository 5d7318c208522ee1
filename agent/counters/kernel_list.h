#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpline::agent {

// Whether the kernel waits for other GPUs, which would never answer its second pass. Takes a
// demangled name.
bool WaitsForPeers(std::string_view name);

// Names a few kernels in a note, and counts the others.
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
