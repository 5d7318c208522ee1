#pragma once

#include "cli/commands/commands.h"

namespace warpline::cli {

// The runs of one `profile`: where each is saved, and what is printed if there are several.
class Repeats {
 public:
  // Fails if a report could not be saved. Gives several runs a tag in common.
  static Result<Repeats> Plan(const ProfileOptions& options, v1::RunSpec* spec);

  // For the run of this index: "base.wlr" becomes "base-1.wlr". Empty if none is to be saved.
  std::string PathOf(size_t index) const;
  void Add(const v1::Report& report) { reports_.push_back(report); }
  const std::vector<v1::Report>& reports() const { return reports_; }
  Status Print(OutputFormat format) const;

 private:
  std::string output_;
  // Empty for a single run.
  std::string selector_;
  std::vector<v1::Report> reports_;
};

}  // namespace warpline::cli
