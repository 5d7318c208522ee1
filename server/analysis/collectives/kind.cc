#include "server/analysis/collectives/kind.h"

#include <algorithm>
#include <array>

#include "common/kernel_name.h"
#include "common/text.h"

namespace warpline::server {
namespace {

constexpr size_t kMaxOperationBytes = 128;

struct KnownOperation {
  // Occurs in a name that has only its letters, in lower case.
  const char* word;
  const char* name;
  CollectiveKind::Pattern pattern;
  // Every rank states the same size.
  bool sizes_agree = false;
};

// Of two that fit, the first.
constexpr auto kKnownOperations = std::to_array<KnownOperation>({
    {"allreduce", "allreduce", CollectiveKind::Pattern::kAll, true},
    {"reducescatter", "reduce_scatter", CollectiveKind::Pattern::kAll, true},
    {"allgather", "all_gather", CollectiveKind::Pattern::kAll, true},
    {"alltoall", "all_to_all", CollectiveKind::Pattern::kAll},
    {"barrier", "barrier", CollectiveKind::Pattern::kAll},
    {"broadcast", "broadcast", CollectiveKind::Pattern::kRooted, true},
    {"reduce", "reduce", CollectiveKind::Pattern::kRooted, true},
    {"gather", "gather", CollectiveKind::Pattern::kRooted},
    {"scatter", "scatter", CollectiveKind::Pattern::kRooted},
    {"send", "send_recv", CollectiveKind::Pattern::kPairs},
    {"recv", "send_recv", CollectiveKind::Pattern::kPairs},
});

const KnownOperation* OperationIn(std::string_view name) {
  std::string letters = Lowercase(name.substr(0, kMaxOperationBytes));
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  for (const KnownOperation& known : kKnownOperations) {
    if (letters.find(known.word) != letters.npos) return &known;
  }
  return nullptr;
}

CollectiveKind KindOfCollective(std::string_view kernel, const v1::Collective& told) {
  const std::string_view name = told.operation().empty() ? FunctionName(kernel) : told.operation();
  const KnownOperation* known = OperationIn(name);
  CollectiveKind kind = {.operation = ToUtf8(name.substr(0, kMaxOperationBytes))};
  if (known != nullptr) {
    kind.pattern = known->pattern;
    kind.operation = known->name;
  }
  if (!told.group().empty()) kind.group = TextHash()(told.group()) | 1;
  // A kernel's whole name also tells the type and the algorithm, which all ranks share.
  const std::string_view identity = told.operation().empty() ? name : kind.operation;
  const uint64_t bytes = known != nullptr && known->sizes_agree ? told.bytes() : 0;
  kind.key = TextHash()(Format("{} {} {}", kind.group, bytes, identity));
  return kind;
}

}  // namespace

std::vector<std::optional<CollectiveKind>> CollectiveKindsOf(const Trace& trace) {
  std::vector<std::optional<CollectiveKind>> kinds(trace.labels.size());
  for (size_t id = 0; id < kinds.size(); ++id) {
    const v1::Label& label = trace.labels[id];
    if (label.kind() == v1::SLICE_KIND_KERNEL && IsCommunicationKernel(trace.NameOf(label))) {
      kinds[id] = KindOfCollective(trace.NameOf(label), label.collective());
    }
  }
  return kinds;
}

}  // namespace warpline::server
