#include "agent/counters/kernel_list.h"

#include <algorithm>
#include <array>

#include "common/kernel_name.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::agent {
namespace {

constexpr size_t kMaxListedKernels = 5;
constexpr size_t kMaxListedNameBytes = 80;

// The collectives that vLLM, SGLang, TensorRT-LLM, FlashInfer, DeepEP and PyTorch's symmetric
// memory bring in place of NCCL's. In lower case, without underscores.
constexpr auto kCollectiveWords =
    std::to_array<std::string_view>({"allreduce", "allgather", "reducescatter", "alltoall",
                                     "crossdevicereduce", "deepep::", "multimem", "mscclpp"});

// Template arguments can name anything, so only what precedes them counts.
std::string WithoutTemplateArguments(std::string_view name) {
  constexpr std::string_view kUnnamed = "(anonymous namespace)::";
  std::string plain(FunctionName(name));
  plain.resize(std::min(plain.size(), plain.find('<')));
  for (size_t at = 0; (at = plain.find(kUnnamed, at)) != plain.npos;) {
    plain.erase(at, kUnnamed.size());
  }
  return plain;
}

}  // namespace

bool WaitsForPeers(std::string_view name, std::string_view pattern) {
  std::string plain = Lowercase(WithoutTemplateArguments(name));
  if (IsCommunicationKernel(plain)) return true;
  std::erase(plain, '_');
  std::string spelled = Lowercase(pattern);
  std::erase(spelled, '_');
  return std::ranges::any_of(kCollectiveWords, [&](std::string_view word) {
    return plain.find(word) != plain.npos && spelled.find(word) == spelled.npos;
  });
}

void KernelList::Add(std::string_view name) {
  const std::string plain(FunctionName(name));
  std::string shown = ToUtf8(plain.substr(0, kMaxListedNameBytes));
  if (plain.size() > kMaxListedNameBytes) shown += "…";
  if (shown_.size() < kMaxListedKernels && std::ranges::count(shown_, shown) == 0) {
    shown_.push_back(std::move(shown));
  } else {
    ++more_;
  }
}

std::string KernelList::Text() const {
  return Join(shown_, ", ") + (more_ > 0 ? Format(" and {} more", FormatCount(more_)) : "");
}

std::string CommunicationNote(const KernelList& kernels) {
  return Format(
      "Communication kernels were left out, because a replay would wait for ever for the other "
      "GPUs: {}. To measure one that needs no other GPU, and is not NCCL's or NVSHMEM's, give its "
      "name to -k.",
      kernels.Text());
}

}  // namespace warpline::agent
