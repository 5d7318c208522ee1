#pragma once

#include <string>
#include <vector>

#include "agent/host/shared_library.h"
#include "common/gauges.h"

namespace warpline::agent {

// The metrics that a chip can sample in one pass, and CUPTI's means of evaluating them.
class PmMetrics {
 public:
  explicit PmMetrics(const SharedLibrary* cupti) : cupti_(cupti) {}
  PmMetrics(const PmMetrics&) = delete;
  ~PmMetrics();

  // Once, for the GPU that CUDA gives this number. It leaves out those that the GPU lacks or has no
  // room for, and returns CUPTI's result, which tells whether the counters are to be had.
  int Choose(size_t device);

  // These two go together.
  const std::vector<GaugeId>& gauges() const { return gauges_; }
  const std::vector<const char*>& names() const { return names_; }
  const std::vector<uint8_t>& config() const { return config_; }

  // Fills `values` with one for each gauge, and returns CUPTI's result.
  int Evaluate(const std::vector<uint8_t>& image, size_t sample, double* values) const;

 private:
  // Takes on `names_` if they fit one pass.
  bool Configure();
  void Discard(void* host) const;

  const SharedLibrary* cupti_;
  // CUPTI keeps pointers to these two.
  std::string chip_;
  std::vector<uint8_t> availability_;
  void* host_ = nullptr;
  std::vector<GaugeId> gauges_;
  std::vector<const char*> names_;
  std::vector<uint8_t> config_;
};

}  // namespace warpline::agent
