// The inside of kernels for scripts and spreadsheets, in base units. What was not measured is null
// or an empty cell.
#pragma once

#include <string>
#include <vector>

#include "cli/output/json_object.h"
#include "cli/output/kernel_view.h"
#include "common/text.h"
#include "warpline/v1/statistics.pb.h"

namespace warpline::cli {

JsonObject KernelRowAsJson(const v1::KernelRow& kernel);
// The row's keys, and more if the analysis has more than its row.
JsonObject KernelAsJson(const v1::KernelAnalysis& analysis, const KernelParts& parts);

// A row for each kernel, and a column for each figure that any of them has.
class KernelCsv {
 public:
  explicit KernelCsv(bool with_baseline);

  void Add(const v1::KernelAnalysis& analysis, const KernelParts& parts);
  std::string Text();

 private:
  void AddRow(const v1::KernelRow& kernel);
  // In the last row.
  void Set(const std::string& column, std::string_view text);
  void SetNumber(const std::string& column, bool known, double value);

  bool with_baseline_;
  v1::Table table_;
  TextMap<int> columns_;
};

}  // namespace warpline::cli
