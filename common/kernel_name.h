// What the agent and the server must agree on about a kernel's demangled name.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/status.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace warpline {

// Without its return type and parameters: "ns::scale<float>" of "void ns::scale<float>(float*)".
std::string_view FunctionName(std::string_view name);

// By the names that NCCL, RCCL and NVSHMEM give their kernels.
bool IsCommunicationKernel(std::string_view name);

// What -k takes: an RE2 expression that must occur in a kernel's FunctionName.
class KernelPattern {
 public:
  // The empty pattern matches every kernel.
  static Result<KernelPattern> Parse(const std::string& pattern);

  bool Matches(std::string_view name) const;
  const std::string& text() const;

 private:
  std::shared_ptr<const re2::RE2> expression_;
};

}  // namespace warpline
