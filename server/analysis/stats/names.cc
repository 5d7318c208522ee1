#include "server/analysis/stats/names.h"

#include <algorithm>
#include <tuple>

namespace warpline::server::stats {

Names::Names(const Trace& trace, std::initializer_list<v1::SliceKind> kinds)
    : of_label_(trace.labels.size(), kNone) {
  using Key = std::tuple<std::string_view, std::string_view, bool, bool, int>;
  std::vector<std::pair<Key, uint32_t>> keys;
  for (uint32_t id = 0; id < trace.labels.size(); ++id) {
    const v1::Label& label = trace.labels[id];
    if (std::find(kinds.begin(), kinds.end(), label.kind()) == kinds.end()) continue;
    const v1::Annotation& annotation = label.annotation();
    keys.emplace_back(
        Key(trace.strings[annotation.domain()], trace.NameOf(label), annotation.start_end(),
            annotation.unfinished(), RunsShaders(label.kind()) ? int{label.kind()} : 0),
        id);
  }
  std::sort(keys.begin(), keys.end());
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto& [key, id] = keys[i];
    if (i == 0 || key != keys[i - 1].first) labels_.push_back(&trace.labels[id]);
    of_label_[id] = labels_.size() - 1;
  }
}

std::string RowName(const Trace& trace, const v1::Label& label) {
  return trace.FullNameOf(label) + (label.annotation().unfinished() ? " (unfinished)" : "");
}

const char* StyleOf(const v1::Label& range) {
  return range.annotation().start_end() ? "StartEnd" : "PushPop";
}

}  // namespace warpline::server::stats
