#include "server/analysis/compare/peak_gates.h"

#include <algorithm>
#include <set>

#include "common/peak_subject.h"
#include "common/text.h"
#include "common/units.h"
#include "server/analysis/compare/peak_diff.h"

namespace warpline::server {
namespace {

constexpr double kDefaultGrowthPercent = 5;
// Less than this fills no GPU, though it may be many percent of a tiny peak.
constexpr int64_t kLeastGrowthBytes = int64_t{1} << 20;
constexpr int kMaxCausesOfPeak = 3;

void Conclude(v1::Verdict verdict, const std::string& figures, const std::string& reason,
              v1::Gate* gate) {
  gate->set_verdict(verdict);
  gate->set_detail(figures + reason);
}

// Three digits may not tell two sizes apart that differ.
std::string BytesBeside(int64_t bytes, int64_t other_bytes) {
  const std::string rounded = FormatBytes(bytes);
  const bool is_clear = bytes == other_bytes || rounded != FormatBytes(other_bytes);
  return is_clear ? rounded : FormatCount(bytes) + " B";
}

// A size is a ceiling that no run may pass, so the highest run is judged.
void JudgeSize(const PeakPair& pair, v1::Gate* gate) {
  const PeakSide& side = pair.next;
  const auto limit = static_cast<int64_t>(gate->limit().max_bytes());
  *gate->mutable_peak() = DifferenceOfBytes(pair.subject, limit, side.most_bytes, side.noise_bytes);
  const bool over = side.most_bytes > limit;
  const std::string figures = Format(
      "{}{} is {} the budget of {}", BytesBeside(side.most_bytes, limit),
      side.least_bytes < side.most_bytes ? Format(", the most of {} runs,", side.runs.size()) : "",
      over ? "over" : "within", BytesBeside(limit, side.most_bytes));
  const std::string& doubt = over ? side.may_be_lower : side.may_be_higher;
  if (!over && side.wanted_bytes > limit && side.may_be_lower.empty()) {
    Conclude(v1::VERDICT_REGRESSED,
             Format("{}, which would have made {}", side.failure, FormatBytes(side.wanted_bytes)),
             ", over the budget of " + FormatBytes(limit), gate);
  } else if (!doubt.empty()) {
    Conclude(v1::VERDICT_INCONCLUSIVE, figures, ", but " + doubt, gate);
  } else {
    Conclude(over ? v1::VERDICT_REGRESSED : v1::VERDICT_PASSED, figures, "", gate);
  }
}

std::string FiguresOfGrowth(const v1::MemoryDifference& peak) {
  if (peak.change_bytes() == 0) return "it stayed at " + FormatBytes(peak.new_bytes());
  return Format(
      "{} became {}{}", BytesBeside(peak.base_bytes(), peak.new_bytes()),
      BytesBeside(peak.new_bytes(), peak.base_bytes()),
      peak.has_change_percent() ? Format(" ({}%)", FormatChange(peak.change_percent())) : "");
}

void JudgeGrowth(const PeakPair& pair, v1::Gate* gate) {
  const PeakSide& base = pair.base;
  const PeakSide& next = pair.next;
  const v1::MemoryDifference& peak = *gate->mutable_peak() = pair.Difference();
  const double percent = gate->limit().max_growth_percent();
  const double allowed = percent * static_cast<double>(base.median_bytes) / 100;
  const auto is_over = [&](double growth) {
    return growth > allowed && growth >= static_cast<double>(kLeastGrowthBytes);
  };
  const auto change = static_cast<double>(peak.change_bytes());
  const auto noise = static_cast<double>(peak.noise_bytes());
  const bool wanted_more = is_over(static_cast<double>(next.wanted_bytes - base.most_bytes));
  const bool over = is_over(change) || wanted_more;
  const bool are_apart = is_over(static_cast<double>(next.least_bytes - base.most_bytes));

  std::string figures = FiguresOfGrowth(peak);
  if (wanted_more) {
    figures = Format("{}, so {} would have become {}", next.failure, FormatBytes(base.median_bytes),
                     FormatBytes(next.wanted_bytes));
  }
  std::string doubt = over ? base.may_be_higher : next.may_be_higher;
  if (doubt.empty()) doubt = over ? next.may_be_lower : base.may_be_lower;
  const bool is_hidden = over ? change <= noise && !are_apart && !wanted_more
                              : is_over(noise) && is_over(change + noise);
  if (!doubt.empty()) {
    Conclude(v1::VERDICT_INCONCLUSIVE, figures, ", but " + doubt, gate);
  } else if (is_hidden) {
    Conclude(v1::VERDICT_INCONCLUSIVE, figures,
             Format(", but runs of one side differ by {}, which hides the limit of {:g}%",
                    FormatBytes(peak.noise_bytes()), percent),
             gate);
  } else if (over) {
    Conclude(v1::VERDICT_REGRESSED, figures, Format(", beyond the limit of {:g}%", percent), gate);
  } else {
    Conclude(v1::VERDICT_PASSED, figures,
             change > allowed
                 ? Format(", but growth under {} does not count", FormatBytes(kLeastGrowthBytes))
                 : Format(", within the limit of {:g}%", percent),
             gate);
  }
}

class PeakGates {
 public:
  PeakGates(const Runs& base, const Runs& next, v1::CheckReportsResponse* response)
      : base_(base), next_(next), response_(response) {}

  Status AddOfBaseline(const v1::CheckReportsRequest& request) {
    const bool is_asked = request.has_max_memory_growth_percent();
    if (base_.empty() || (!is_asked && !AllTraced())) return {};
    v1::Limit limit;
    limit.set_max_growth_percent(is_asked ? request.max_memory_growth_percent()
                                          : kDefaultGrowthPercent);
    bool any_known = false;
    for (const v1::Subject subject : kPeakSubjects) {
      const PeakPair pair(base_, next_, subject);
      const bool matters = pair.used() || subject == v1::SUBJECT_PEAK_MEMORY;
      any_known |= matters && pair.known();
      const bool is_replaced =
          std::any_of(request.limits().begin(), request.limits().end(), [&](const v1::Limit& one) {
            return one.subject() == subject && one.has_max_growth_percent();
          });
      if (!matters || is_replaced) continue;
      limit.set_subject(subject);
      if (pair.known()) {
        Add(pair, limit);
      } else if (pair.base.most_bytes > 0) {
        AddUnjudged(pair, limit);
      } else {
        Note(Format("{} is not gated: {}", PeakWords(subject), pair.lack()));
      }
    }
    if (!is_asked || any_known) return {};
    return Error(Code::kFailedPrecondition, "the growth of memory cannot be judged: {}",
                 PeakPair(base_, next_, v1::SUBJECT_PEAK_MEMORY).lack());
  }

  Status AddLimit(const v1::Limit& limit) {
    const PeakPair pair(limit.has_max_bytes() ? Runs() : base_, next_, limit.subject());
    if (limit.has_max_bytes() ? pair.next.known() : pair.known()) {
      Add(pair, limit);
      return {};
    }
    return Error(Code::kFailedPrecondition, "the limit on {} cannot be judged: {}",
                 PeakWords(limit.subject()), pair.lack());
  }

  // The tensors come first: they say why the device's memory grew, and its sites only say when.
  void AddCauses() {
    for (const v1::Subject subject : {v1::SUBJECT_PEAK_TENSORS, v1::SUBJECT_PEAK_MEMORY,
                                      v1::SUBJECT_PEAK_MANAGED, v1::SUBJECT_PEAK_PINNED}) {
      const PeakPair pair(base_, next_, subject);
      if (!regressed_.contains(subject) || !pair.known()) continue;
      int added = 0;
      for (const v1::MemoryDifference& site : pair.ChangedSites()) {
        if (site.change_bytes() > 0 && added++ < kMaxCausesOfPeak) {
          *response_->add_peak_causes() = site;
        }
      }
    }
  }

 private:
  void Note(std::string note) { AddNoteOnce(std::move(note), response_->mutable_notes()); }

  // Notes it if only some are.
  bool AllTraced() {
    const Measurements* untraced = nullptr;
    bool any_traced = false;
    for (const Runs* side : {&base_, &next_}) {
      for (const auto& run : *side) {
        any_traced |= run->memory.traced;
        if (!run->memory.traced) untraced = run.get();
      }
    }
    if (any_traced && untraced != nullptr) {
      Note(
          Format("the growth of memory is not gated, since {} was recorded without `--trace "
                 "memory`; --max-memory-growth gates it all the same",
                 untraced->title));
    }
    return untraced == nullptr;
  }

  void Add(const PeakPair& pair, const v1::Limit& limit) {
    v1::Gate* gate = response_->add_gates();
    *gate->mutable_limit() = limit;
    (limit.has_max_bytes() ? JudgeSize : JudgeGrowth)(pair, gate);
    if (gate->verdict() == v1::VERDICT_REGRESSED) regressed_.insert(pair.subject);
    for (std::string& note : pair.Notes()) Note(std::move(note));

    const Measurements& run = *pair.next.runs.front();
    if (pair.subject == v1::SUBJECT_PEAK_MEMORY && !run.memory.traced) {
      Note(
          Format("{} was recorded without `--trace memory`, so its peak lacks any virtual memory, "
                 "such as PyTorch's expandable segments",
                 run.title));
    }
    const auto managed = run.memory.peaks.find(v1::SUBJECT_PEAK_MANAGED);
    if (pair.subject == v1::SUBJECT_PEAK_MEMORY && limit.has_max_bytes() &&
        managed != run.memory.peaks.end() && managed->second.bytes >= kLeastGrowthBytes) {
      Note(
          Format("peak memory leaves out {} of managed memory, which a budget limits as "
                 "peak_managed",
                 FormatBytes(managed->second.bytes)));
    }
    if (run.memory.peaks.at(pair.subject).began_late) {
      Note(Format("{} lacks its program's first tensors, so its peak is that of the time recorded",
                  run.title));
    }
  }

  // The baseline has the peak and the new runs do not.
  void AddUnjudged(const PeakPair& pair, const v1::Limit& limit) {
    v1::Gate* gate = response_->add_gates();
    *gate->mutable_limit() = limit;
    gate->mutable_peak()->set_subject(pair.subject);
    gate->mutable_peak()->set_base_bytes(pair.base.median_bytes);
    Conclude(v1::VERDICT_INCONCLUSIVE, "only the baseline has it, since ", pair.lack(), gate);
  }

  const Runs& base_;
  const Runs& next_;
  v1::CheckReportsResponse* response_;
  std::set<v1::Subject> regressed_;
};

}  // namespace

Status AddPeakGates(const Runs& base, const Runs& next, const v1::CheckReportsRequest& request,
                    v1::CheckReportsResponse* response) {
  PeakGates gates(base, next, response);
  RETURN_IF_ERROR(gates.AddOfBaseline(request));
  for (const v1::Limit& limit : request.limits()) {
    if (!IsPeak(limit.subject())) continue;
    RETURN_IF_ERROR(gates.AddLimit(limit));
  }
  gates.AddCauses();
  return {};
}

}  // namespace warpline::server
