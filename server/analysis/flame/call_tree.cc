#include "server/analysis/flame/call_tree.h"

#include <numeric>
#include <span>
#include <tuple>

#include "common/deadline.h"

namespace warpline::server::flame {
namespace {

class ChildLists {
 public:
  explicit ChildLists(const std::vector<CallTree::Node>& nodes)
      : starts_(nodes.size() + 1), children_(nodes.size() - 1) {
    for (size_t id = 1; id < nodes.size(); ++id) ++starts_[nodes[id].parent];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (size_t id = nodes.size() - 1; id > 0; --id) children_[--starts_[nodes[id].parent]] = id;
  }

  std::span<const uint32_t> Of(uint32_t node) const {
    return {children_.data() + starts_[node], children_.data() + starts_[node + 1]};
  }

 private:
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> children_;
};

// A stack that ends at `end`, read as far as `at`.
struct StackCursor {
  uint32_t end;
  uint32_t at;
};

// A node that is yet to be admitted, and the stacks that pass through it.
struct Branch {
  CallTree::Node node;
  std::vector<StackCursor> stacks;
};

// Grows a tree by its largest branch first, so the work follows what is kept. `expand(&branch)`
// completes the branch's node and gives its children.
template <typename Expand>
CallTree::Pruned GrowLargestFirst(Branch root, const CallTree::Admit& admit, Expand expand) {
  const auto smaller = [](const Branch& a, const Branch& b) {
    // Of equals, the shallower goes first.
    return std::pair(a.node.total.larger(), b.node.parent) <
           std::pair(b.node.total.larger(), a.node.parent);
  };
  CallTree::Pruned pruned;
  std::vector<Branch> waiting;
  waiting.push_back(std::move(root));
  while (!waiting.empty()) {
    CheckDeadline();
    std::pop_heap(waiting.begin(), waiting.end(), smaller);
    Branch branch = std::move(waiting.back());
    waiting.pop_back();
    if (!pruned.nodes.empty() && !admit(branch.node.function)) {
      pruned.omitted_ns = branch.node.total.larger();
      break;
    }
    for (Branch& child : expand(&branch)) {
      child.node.parent = pruned.nodes.size();
      waiting.push_back(std::move(child));
      std::push_heap(waiting.begin(), waiting.end(), smaller);
    }
    pruned.nodes.push_back(branch.node);
  }
  return pruned;
}

}  // namespace

uint32_t CallTree::Child(uint32_t parent, uint32_t function) {
  const auto [entry, added] =
      children_.try_emplace(uint64_t{parent} << 32 | function, nodes_.size());
  if (added) {
    CheckDeadlineAt(nodes_.size());
    nodes_.push_back({.parent = parent, .function = function});
    headings_.push_back(headings_[parent]);
  }
  return entry->second;
}

uint32_t CallTree::Heading(uint32_t parent, uint32_t function) {
  const uint32_t node = Child(parent, function);
  return headings_[node] = node;
}

void CallTree::SumUp() {
  for (size_t id = nodes_.size(); id-- > 0;) {
    nodes_[id].total += nodes_[id].self;
    if (id != kRoot) nodes_[nodes_[id].parent].total += nodes_[id].total;
  }
}

CallTree::Pruned CallTree::TopDown(const Admit& admit) const {
  const ChildLists lists(nodes_);
  return GrowLargestFirst({nodes_[kRoot], {{kRoot, kRoot}}}, admit, [&](Branch* branch) {
    std::vector<Branch> children;
    for (const uint32_t child : lists.Of(branch->stacks.front().at)) {
      children.push_back({nodes_[child], {{child, child}}});
    }
    return children;
  });
}

CallTree::Pruned CallTree::BottomUp(const Admit& admit) const {
  // Its process, its thread, and then its frames from the innermost. The root ends it.
  const auto next_of = [&](const StackCursor& stack) {
    const uint32_t thread = headings_[stack.end];
    if (stack.at == thread) return stack.end == thread ? kRoot : stack.end;
    if (stack.at == kRoot && nodes_[thread].parent != kRoot) return nodes_[thread].parent;
    if (stack.at == headings_[stack.at]) return thread;
    const uint32_t caller = nodes_[stack.at].parent;
    return caller == thread ? kRoot : caller;
  };
  Branch root = {{.total = nodes_[kRoot].total}, {}};
  for (uint32_t id = 0; id < nodes_.size(); ++id) {
    if (nodes_[id].self.larger() > 0) root.stacks.push_back({id, kRoot});
  }
  return GrowLargestFirst(std::move(root), admit, [&](Branch* branch) {
    std::vector<Branch> children;
    std::unordered_map<uint32_t, size_t> places;
    for (const StackCursor& stack : branch->stacks) {
      const uint32_t next = next_of(stack);
      if (next == kRoot) {
        branch->node.self += nodes_[stack.end].self;
        continue;
      }
      const auto [place, added] = places.try_emplace(nodes_[next].function, children.size());
      if (added) children.push_back({{.function = place->first}, {}});
      children[place->second].node.total += nodes_[stack.end].self;
      children[place->second].stacks.push_back({stack.end, next});
    }
    return children;
  });
}

std::vector<CallTree::Node> CallTree::Functions(size_t function_count) const {
  std::vector<Node> functions(function_count);
  // How often each is on the path to the node.
  std::vector<uint32_t> open(function_count);
  std::vector<uint32_t> path;
  for (const uint32_t id : DepthFirstOrder(nodes_)) {
    if (headings_[id] == id) continue;
    const Node& node = nodes_[id];
    for (; !path.empty() && path.back() != node.parent; path.pop_back()) {
      --open[nodes_[path.back()].function];
    }
    path.push_back(id);
    Node& function = functions[node.function];
    function.function = node.function;
    function.self += node.self;
    if (open[node.function]++ == 0) function.total += node.total;
  }
  return functions;
}

std::vector<uint32_t> DepthFirstOrder(const std::vector<CallTree::Node>& nodes) {
  const ChildLists lists(nodes);
  const auto later = [&](uint32_t a, uint32_t b) {
    return std::tuple(nodes[a].total.own, nodes[a].total.baseline, nodes[b].function) <
           std::tuple(nodes[b].total.own, nodes[b].total.baseline, nodes[a].function);
  };
  std::vector<uint32_t> order;
  order.reserve(nodes.size());
  for (std::vector<uint32_t> waiting = {CallTree::kRoot}; !waiting.empty();) {
    CheckDeadlineAt(order.size());
    order.push_back(waiting.back());
    waiting.pop_back();
    const std::span<const uint32_t> children = lists.Of(order.back());
    const auto first = waiting.insert(waiting.end(), children.begin(), children.end());
    std::sort(first, waiting.end(), later);
  }
  return order;
}

}  // namespace warpline::server::flame
