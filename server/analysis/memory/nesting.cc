#include "server/analysis/memory/nesting.h"

#include <algorithm>

#include "common/deadline.h"
#include "server/trace/sort.h"

namespace warpline::server::memory {
namespace {

constexpr size_t kDeepestNesting = 64;

}  // namespace

Nesting::Nesting(const std::vector<const Slice*>& slices) : spare_nodes_(4 * slices.size() + 4096) {
  nodes_.reserve(slices.size() + 1);
  changes_.reserve(2 * slices.size());
  std::vector<uint32_t> open;
  for (const Slice* slice : slices) {
    CloseUntil(slice->start_ns, &open);
    if (open.size() == kDeepestNesting) continue;
    CheckDeadlineAt(nodes_.size());
    nodes_.push_back({slice, open.empty() ? 0 : open.back()});
    open.push_back(nodes_.size() - 1);
    changes_.push_back({slice->start_ns, open.back()});
  }
  CloseUntil(kMaxTimeNs, &open);
}

void Nesting::CloseUntil(int64_t time_ns, std::vector<uint32_t>* open) {
  const auto end_of = [&](uint32_t node) { return nodes_[node].slice->end_ns(); };
  while (!open->empty()) {
    // Of those that end together, the innermost.
    const auto first = std::min_element(open->rbegin(), open->rend(), [&](uint32_t a, uint32_t b) {
      return end_of(a) < end_of(b);
    });
    const int64_t end_ns = end_of(*first);
    if (end_ns > time_ns) return;
    for (auto inner = open->erase(first.base() - 1); inner != open->end() && spare_nodes_ > 0;
         ++inner, --spare_nodes_) {
      nodes_.push_back({nodes_[*inner].slice, inner == open->begin() ? 0 : inner[-1]});
      *inner = nodes_.size() - 1;
    }
    changes_.push_back({end_ns, open->empty() ? 0 : open->back()});
  }
}

uint32_t Nesting::At(int64_t time_ns) {
  hint_ = PartitionPointNear(changes_, hint_,
                             [&](const Change& change) { return change.time_ns <= time_ns; });
  return hint_ == 0 ? 0 : changes_[hint_ - 1].node;
}

}  // namespace warpline::server::memory
