#include "server/analysis/compare/summaries.h"

#include <algorithm>
#include <array>
#include <set>

#include "common/text.h"

namespace warpline::server {
namespace {

constexpr auto kSummedSubjects = std::to_array<std::pair<v1::Subject, const char*>>({
    {v1::SUBJECT_KERNEL, "kernels"},
    {v1::SUBJECT_RENDER_PASS, "render passes"},
    {v1::SUBJECT_COPY, "copies"},
    {v1::SUBJECT_RANGE, "ranges"},
    {v1::SUBJECT_CALL, "calls"},
    {v1::SUBJECT_OPERATOR, "operators"},
});

std::string KindsHeldBy(const Measurements& run) {
  std::vector<std::string_view> kinds;
  for (const auto& [subject, word] : kSummedSubjects) {
    if (run.Has(subject)) kinds.emplace_back(word);
  }
  return Join(kinds, " and ");
}

}  // namespace

Result<std::string> KeepWhatSummariesHold(Runs* base, Runs* next) {
  Runs all = *base;
  all.insert(all.end(), next->begin(), next->end());
  const auto summary = std::ranges::find_if(all, [](const auto& run) { return run->is_summary; });
  if (summary == all.end()) return std::string();

  std::set<v1::Subject> common;
  for (const auto& [subject, word] : kSummedSubjects) common.insert(subject);
  for (const auto& run : all) {
    std::erase_if(common, [&](v1::Subject subject) { return !run->Has(subject); });
    if (!common.empty()) continue;
    return Error(Code::kFailedPrecondition,
                 "the reports have nothing to compare: {} holds only {}, and {} only {}",
                 all.front()->title, KindsHeldBy(*all.front()), run->title, KindsHeldBy(*run));
  }
  if (common.contains(v1::SUBJECT_KERNEL)) common.insert(v1::SUBJECT_KERNEL_TIME);
  for (Runs* side : {base, next}) {
    for (auto& run : *side) {
      auto kept = std::make_shared<Measurements>(*run);
      std::erase_if(kept->items,
                    [&](const auto& one) { return !common.contains(one.first.first); });
      kept->pace = {};
      run = std::move(kept);
    }
  }
  return Format("{} is a summary, so only the {} of whole runs are compared, with start-up",
                (*summary)->title, KindsHeldBy(*next->front()));
}

}  // namespace warpline::server
