#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "server/trace/trace.h"

namespace warpline::server::stats {

// Numbers the names of some kinds of slice, in alphabetical order. Labels that differ only in what
// no table tells apart, such as a grid or a colour, share a number.
class Names {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  Names(const Trace& trace, std::initializer_list<v1::SliceKind> kinds);

  size_t size() const { return labels_.size(); }
  // kNone for a slice of another kind.
  uint32_t Of(const Slice& slice) const { return of_label_[slice.label]; }
  // One of the labels with that name.
  const v1::Label* LabelOf(uint32_t name) const { return labels_[name]; }

 private:
  std::vector<uint32_t> of_label_;
  std::vector<const v1::Label*> labels_;
};

// A range that the end of the recording cut short is marked, and has rows of its own, so that it
// does not pass for a short run of that range.
std::string RowName(const Trace& trace, const v1::Label& label);
const char* StyleOf(const v1::Label& range);

}  // namespace warpline::server::stats
