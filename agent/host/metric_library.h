#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/host/shared_library.h"
#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline::agent {

// The metrics that CUPTI's host API knows for a chip. It needs no right to the counters, and is
// never closed.
class MetricLibrary {
 public:
  // For the first GPU that CUDA sees. If CUPTI will not name its chip, `gpu`'s architecture does;
  // that may be null.
  static Result<MetricLibrary> Open(const std::string& cupti_path, const v1::Gpu* gpu);

  // Without its `gpu`. The metric that `expand` names, if any, has its suffixes.
  v1::MetricCatalog List(const std::string& expand) const;
  // Fails, and says what may have been meant, unless each name can be measured as it is.
  Result<std::vector<v1::MetricInfo>> Describe(const std::vector<std::string>& names) const;

 private:
  explicit MetricLibrary(const std::string& cupti_path) : cupti_(cupti_path) {}

  Status Initialize();
  // Also answers for a base name.
  std::optional<v1::MetricInfo> Properties(const std::string& name) const;
  std::vector<std::string> Suffixes(const std::string& base) const;
  Status Refuse(const std::string& name) const;

  SharedLibrary cupti_;
  std::string chip_;
  void* host_ = nullptr;
  std::set<std::string> base_names_;
};

}  // namespace warpline::agent
