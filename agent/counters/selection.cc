#include "agent/counters/selection.h"

#include <algorithm>

#include "common/demangle.h"

namespace warpline::agent {
namespace {

// Past this a name is judged anew each time.
constexpr size_t kMaxJudgedBytes = size_t{16} << 20;
constexpr size_t kJudgedOverheadBytes = 64;

}  // namespace

const HotKernel* Selection::FindHot(std::string_view name) const {
  if (!hot_) return nullptr;
  const auto found = std::ranges::find(*hot_, name, &HotKernel::name);
  return found == hot_->end() ? nullptr : &*found;
}

wire::Verdict Selection::Judge(std::string_view name) {
  if (hot_) {
    const HotKernel* kernel = FindHot(name);
    if (kernel == nullptr) return {};
    return {
        .wanted = true, .only_shape = true, .skip = kernel->typical.skip, .shape = kernel->shape};
  }
  if (const auto known = judged_.find(name); known != judged_.end()) {
    return {.wanted = known->second};
  }
  const std::string demangled = Demangle(std::string(name));
  KernelList* list = &unmatched_;
  if (pattern_.Matches(demangled))
    list = WaitsForPeers(demangled, pattern_.text()) ? &communication_ : &wanted_;
  list->Add(demangled);
  if (judged_bytes_ < kMaxJudgedBytes) {
    judged_bytes_ += name.size() + kJudgedOverheadBytes;
    judged_.emplace(name, list == &wanted_);
  }
  return {.wanted = list == &wanted_};
}

bool Selection::IsTypical(std::string_view name, uint32_t earlier) const {
  const HotKernel* kernel = FindHot(name);
  if (kernel == nullptr) return true;
  return earlier < kernel->typical.alike.size() && kernel->typical.alike[earlier];
}

std::optional<uint32_t> Selection::TracedLabel(std::string_view name,
                                               const wire::LaunchShape& shape) const {
  const HotKernel* kernel = FindHot(name);
  if (kernel == nullptr || kernel->shape.grid != shape.grid || kernel->shape.block != shape.block ||
      kernel->shape.dynamic_shared_bytes != shape.dynamic_shared_bytes) {
    return std::nullopt;
  }
  return kernel->label;
}

}  // namespace warpline::agent
