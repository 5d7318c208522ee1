#pragma once

#include <string>
#include <vector>

#include "warpline/v1/api.pb.h"

namespace warpline::cli {

// The ways to print a v1::Flame.
class FlameView {
 public:
  // Only functions, and stacks with a function, whose name, file or module holds `search` are
  // shown. `limit` is for the rows of a table; 0 means a few as text, and otherwise all.
  FlameView(const v1::Flame* flame, const v1::GetFlameRequest* request, std::string search,
            size_t limit);

  bool is_empty() const { return flame_.nodes().parent_size() <= 1; }

  std::string AsText(const v1::Summary& summary, bool tree_only, size_t width) const;
  std::string TopFunctionsAsText(size_t width) const;
  // The functions.
  std::string AsCsv() const;
  std::string AsJson(const v1::Summary& summary) const;
  // A line for each stack: its frames with semicolons between them, and its nanoseconds.
  std::string AsFolded() const;

 private:
  // What is compared with the baseline's. Without one, that is 0.
  struct Amount {
    double own = 0;
    double baseline = 0;
  };
  using Function = v1::Flame::Function;

  void Search();
  Amount TotalOf(int node) const;
  const v1::NamedFrame& FrameOf(int node) const;
  int ParentOf(int node) const { return static_cast<int>(flame_.nodes().parent(node)); }
  double Percent(double ns) const;
  // Most time first or, with a baseline, most change.
  std::vector<const Function*> Ranked(bool by_total, size_t usual_rows) const;
  std::string FunctionsAsText(bool by_total, size_t width) const;
  v1::Table FunctionsAsData() const;
  v1::Table NodesAsData() const;
  std::string Headline(const v1::Summary& summary) const;
  std::vector<int> HotNodes(size_t most) const;
  std::string TreeAsText(size_t most_rows, size_t width) const;

  const v1::Flame& flame_;
  const v1::GetFlameRequest& request_;
  std::string search_;
  size_t limit_;
  bool compared_;
  // By frame.
  std::vector<bool> matches_;
  // By node: whether it is or lies below a match, and the time of its stacks that have one.
  std::vector<bool> below_match_;
  std::vector<Amount> found_;
};

}  // namespace warpline::cli
