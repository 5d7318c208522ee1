// Where a kernel's warps were found, by instruction and by source line.
#pragma once

#include <map>
#include <span>
#include <string_view>

#include "server/trace/trace.h"
#include "warpline/v1/kernels.pb.h"

namespace warpline::server::kernels {

class SampledKernel {
 public:
  // Adds up all of the trace's samples of the label. It points into `trace`.
  SampledKernel(const Trace& trace, uint32_t label);

  // Names the line with the most samples of those reasons, if it has enough to tell.
  void Locate(std::span<const std::string_view> reasons, v1::KernelFinding* finding) const;
  // Sets `source`, of at most about 2.5 MiB, and adds notes on what it lacks.
  void AddTo(v1::KernelAnalysis* analysis) const;

 private:
  class Writer;
  struct Tally {
    void Add(uint32_t reason, uint64_t count);

    uint64_t samples = 0;
    // By position in `reasons_`.
    std::map<uint32_t, uint64_t> by_reason;
  };
  struct Spot {
    const v1::Instruction* instruction = nullptr;
    Tally tally;
  };
  // A string id of a function with an offset, or of a file with a line.
  using Key = std::pair<uint32_t, uint32_t>;

  void Add(const v1::KernelSamples& samples);
  uint32_t PlaceOfReason(std::string_view reason);

  const Trace& trace_;
  uint32_t label_;
  v1::KernelSource head_;
  std::vector<std::string_view> reasons_;
  Tally all_;
  std::map<Key, Spot> spots_;
  std::map<Key, Tally> lines_;
};

}  // namespace warpline::server::kernels
