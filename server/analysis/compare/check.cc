#include "server/analysis/compare/check.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/peak_subject.h"
#include "common/text.h"
#include "common/units.h"
#include "server/analysis/compare/diff.h"
#include "server/analysis/compare/pace.h"
#include "server/analysis/compare/peak_gates.h"
#include "server/analysis/compare/summaries.h"

namespace warpline::server {
namespace {

constexpr double kDefaultSlowdownPercent = 5;
// Small kernels differ between unchanged runs by more than any useful threshold, and every gate is
// another chance of a false alarm. The totals cover what is left out.
constexpr double kLeastGatedShare = 0.05;
constexpr size_t kMaxItemGates = 20;
constexpr int kMaxLimits = 200;
constexpr size_t kMaxLimitNameBytes = 2000;
constexpr int kMaxCauses = 5;
constexpr double kCountTolerance = 0.01;

// Returns how many went.
size_t DropSeen(Runs* runs, std::set<std::string>* seen) {
  return std::erase_if(*runs, [&](const auto& run) { return !seen->insert(run->identity).second; });
}

bool IsLimitAmount(double value) { return std::isfinite(value) && value >= 0; }

Status ValidatePeakLimit(const v1::Limit& limit, bool has_baseline) {
  if (!limit.has_max_bytes() && !limit.has_max_growth_percent()) {
    return Error(Code::kInvalidArgument, "a limit on {} needs a size or a growth",
                 PeakWords(limit.subject()));
  }
  if (limit.max_bytes() > INT64_MAX || !IsLimitAmount(limit.max_growth_percent())) {
    return {Code::kInvalidArgument, "a limit needs a size under 8 EiB, or a growth of 0 or more"};
  }
  if (limit.has_max_growth_percent() && !has_baseline) {
    return {Code::kInvalidArgument, "a limit on the growth needs a baseline"};
  }
  return {};
}

Status ValidateLimits(const v1::CheckReportsRequest& request) {
  if (request.limits_size() > kMaxLimits) {
    return Error(Code::kInvalidArgument, "a budget holds at most {} limits", kMaxLimits);
  }
  if (!IsLimitAmount(request.max_slowdown_percent())) {
    return Status(Code::kInvalidArgument, "the slowdown must be 0% or more");
  }
  if (request.has_max_memory_growth_percent()) {
    v1::Limit growth;
    growth.set_max_growth_percent(request.max_memory_growth_percent());
    RETURN_IF_ERROR(ValidatePeakLimit(growth, !request.base_reports().empty()));
  }
  if (request.base_reports().empty() && request.limits().empty()) {
    return Status(Code::kInvalidArgument, "a check needs a baseline or a budget");
  }
  for (const v1::Limit& limit : request.limits()) {
    RETURN_IF_ERROR(ValidateSubject(limit.subject(), limit.name()));
    if (IsPeak(limit.subject())) {
      RETURN_IF_ERROR(ValidatePeakLimit(limit, !request.base_reports().empty()));
      continue;
    }
    if (limit.has_max_bytes() || limit.has_max_growth_percent()) {
      return Status(Code::kInvalidArgument, "only a peak of memory takes a size or a growth");
    }
    if (limit.most_case() == v1::Limit::MOST_NOT_SET || limit.max_ns() < 0 ||
        !IsLimitAmount(limit.max_count()) || !IsLimitAmount(limit.max_slowdown_percent())) {
      return Status(Code::kInvalidArgument, "a limit needs a time, count or slowdown of 0 or more");
    }
    if (limit.has_max_slowdown_percent() && request.base_reports().empty()) {
      return Status(Code::kInvalidArgument, "a limit on the slowdown needs a baseline");
    }
  }
  return {};
}

Status RequireComparable(const Runs& base, const Runs& next) {
  const Measurements& reference = *(base.empty() ? next : base).front();
  for (const Runs* side : {&next, &base}) {
    for (const auto& run : *side) {
      if (run->defect.empty()) continue;
      const std::string failure = run->memory.Failure();
      return Error(Code::kFailedPrecondition, "{} {}{}", run->title, run->defect,
                   failure.empty() ? "" : "; it " + failure);
    }
  }
  for (const Runs* side : {&next, &base}) {
    for (const auto& run : *side) {
      if (const std::string why = MismatchBetween(reference, *run); !why.empty()) {
        return Error(Code::kFailedPrecondition, "the reports are not comparable: {}", why);
      }
    }
  }
  return {};
}

// `allowed` and `noise` are in the unit of `change`.
v1::Verdict VerdictOn(double change, double allowed, double noise, bool may_hide) {
  if (change > allowed) return change > noise ? v1::VERDICT_REGRESSED : v1::VERDICT_INCONCLUSIVE;
  const bool could_hide = may_hide && noise > allowed && change + noise > allowed;
  return could_hide ? v1::VERDICT_INCONCLUSIVE : v1::VERDICT_PASSED;
}

// A faster or slower host may explain a change or hide one. But launches can also change for real,
// so the yardstick alone neither passes a run that looks slower nor fails one that does not.
v1::Verdict PacedVerdict(v1::Verdict as_timed, double timed_change, double host_noise,
                         v1::Verdict paced) {
  // Only so much of a run's gain can be put down to the host as the runs show that it varies.
  if (paced == v1::VERDICT_REGRESSED)
    return timed_change > -host_noise ? paced : v1::VERDICT_INCONCLUSIVE;
  return as_timed == v1::VERDICT_REGRESSED ? v1::VERDICT_INCONCLUSIVE : paced;
}

void JudgeSlowdown(bool has_steps, v1::Gate* gate) {
  const v1::Difference& difference = gate->difference();
  if (difference.trend() == v1::TREND_VANISHED || !difference.has_change_percent()) {
    gate->set_verdict(v1::VERDICT_INCONCLUSIVE);
    gate->set_detail(difference.has_change_percent() ? "only the baseline has it"
                                                     : "the baseline does not have it");
    return;
  }
  const v1::Difference& judged = gate->has_at_equal_pace() ? gate->at_equal_pace() : difference;
  const double change = difference.change_percent();
  const double allowed = gate->limit().max_slowdown_percent();
  const double noise = judged.noise_percent();
  // The mean step is there to catch stalls. What its noise hides, the fast step sees.
  const bool may_hide = gate->limit().subject() != v1::SUBJECT_MEAN_STEP || !has_steps;
  const v1::Verdict verdict = VerdictOn(judged.change_percent(), allowed, noise, may_hide);
  gate->set_verdict(PacedVerdict(VerdictOn(change, allowed, difference.noise_percent(), true),
                                 change, std::max(0.0, difference.noise_percent() - 2 * noise),
                                 verdict));
  std::string reason = Format("within the limit of {:g}%", allowed);
  if (gate->verdict() != verdict) {
    reason = "and the two disagree";
  } else if (verdict == v1::VERDICT_REGRESSED) {
    reason = Format("beyond the limit of {:g}% and the noise of {:.1f}%", allowed, noise);
  } else if (verdict == v1::VERDICT_INCONCLUSIVE) {
    reason = Format("but noise of {:.1f}% hides the limit of {:g}%", noise, allowed);
  }
  const std::string paced =
      gate->has_at_equal_pace()
          ? Format(", or {}% at equal host speed", FormatChange(judged.change_percent()))
          : "";
  gate->set_detail(Format("{} became {} ({}%{}), {}", FormatDuration(difference.base_ns()),
                          FormatDuration(difference.new_ns()), FormatChange(change), paced,
                          reason));
}

void JudgeTime(v1::Gate* gate) {
  v1::Difference* difference = gate->mutable_difference();
  const double noise_ns =
      difference->noise_percent() / 100 * static_cast<double>(difference->base_ns());
  difference->set_base_ns(gate->limit().max_ns());
  difference->clear_change_percent();
  CompleteDifference(noise_ns, difference);
  gate->set_verdict(VerdictOn(static_cast<double>(difference->change_ns()), 0, noise_ns, false));
  std::string detail = Format("{} is {} the budget of {}", FormatDuration(difference->new_ns()),
                              gate->verdict() == v1::VERDICT_PASSED ? "within" : "over",
                              FormatDuration(difference->base_ns()));
  if (gate->verdict() == v1::VERDICT_INCONCLUSIVE) {
    detail += ", but by less than the noise of " + FormatDuration(noise_ns);
  }
  gate->set_detail(detail);
}

void JudgeCount(v1::Gate* gate) {
  v1::Difference* difference = gate->mutable_difference();
  difference->set_base_count(gate->limit().max_count());
  const bool over = difference->new_count() > difference->base_count();
  gate->set_verdict(over ? v1::VERDICT_REGRESSED : v1::VERDICT_PASSED);
  gate->set_detail(Format("a count of {:g} is {} the budget of {:g}", difference->new_count(),
                          over ? "over" : "within", difference->base_count()));
}

v1::Gate Judge(const Runs& base, const Runs& next, const PacedRuns& paced,
               std::span<const ItemKey> keys, const v1::Limit& limit) {
  v1::Gate gate;
  *gate.mutable_limit() = limit;
  const bool is_relative = limit.has_max_slowdown_percent();
  *gate.mutable_difference() = DifferenceOf(is_relative ? base : Runs(), next, keys, &Item::fast);
  gate.mutable_difference()->set_name(limit.name());
  if (is_relative && !paced.base.empty() &&
      (limit.subject() == v1::SUBJECT_FAST_STEP || limit.subject() == v1::SUBJECT_RANGE)) {
    *gate.mutable_at_equal_pace() = DifferenceOf(paced.base, paced.next, keys, &Item::fast);
  }
  if (is_relative) JudgeSlowdown(!next.front()->whole(), &gate);
  if (limit.has_max_ns()) JudgeTime(&gate);
  if (limit.has_max_count()) JudgeCount(&gate);
  return gate;
}

// The totals, then the largest ranges, kernels and render passes of the baseline.
std::vector<ItemKey> GatedKeys(const Runs& base, const Runs& next) {
  const Measurements& first = *base.front();
  // Beside a summary, no run has a length.
  auto whole_ns = static_cast<double>(first.run.mean_step_ns());
  if (!first.Has(v1::SUBJECT_MEAN_STEP)) {
    whole_ns = 0;
    for (const auto& [key, item] : first.items) whole_ns = std::max(whole_ns, item.mean.value);
  }
  const bool only_calls_tell = !first.Has(v1::SUBJECT_MEAN_STEP) &&
                               !first.Has(v1::SUBJECT_KERNEL) && !first.Has(v1::SUBJECT_RANGE);
  std::vector<ItemKey> totals;
  std::vector<std::pair<double, ItemKey>> large;
  for (const auto& [key, item] : first.items) {
    const bool is_small = item.mean.value < kLeastGatedShare * whole_ns;
    // Beside render passes, the dispatches may be next to nothing of the GPU's work.
    if (is_small && key.first == v1::SUBJECT_KERNEL_TIME && first.Has(v1::SUBJECT_RENDER_PASS))
      continue;
    if (key.first < v1::SUBJECT_KERNEL) totals.push_back(key);
    if (is_small) continue;
    if ((key.first == v1::SUBJECT_RANGE && key.second != first.run.step_range()) ||
        (key.first == v1::SUBJECT_CALL && only_calls_tell)) {
      large.emplace_back(-item.fast.value, key);
    } else if (key.first == v1::SUBJECT_KERNEL || key.first == v1::SUBJECT_RENDER_PASS) {
      // One that runs more or less often took over other kernels' work, or gave its own away.
      const v1::Difference counts = DifferenceOf(base, next, {&key, 1}, &Item::mean);
      if (std::abs(counts.new_count() - counts.base_count()) <= kCountTolerance * item.count) {
        large.emplace_back(-item.fast.value, key);
      }
    }
  }
  std::sort(large.begin(), large.end());
  large.resize(std::min(large.size(), kMaxItemGates));
  for (const auto& [size, key] : large) totals.push_back(key);
  return totals;
}

Status AddGates(const Runs& base, const Runs& next, const v1::CheckReportsRequest& request,
                v1::CheckReportsResponse* response) {
  Runs all = next;
  all.insert(all.end(), base.begin(), base.end());
  const PacedRuns paced = AtEqualPace(base, next);
  if (!paced.base.empty()) {
    response->add_notes(
        "the program is bound by launching, so a change in brackets is at equal host speed, as "
        "measured by the launch calls, and is the one that is judged");
  }
  std::vector<v1::Gate> budgeted;
  std::set<ItemKey> replaced;
  for (const v1::Limit& limit : request.limits()) {
    if (IsPeak(limit.subject())) continue;
    const bool is_relative = limit.has_max_slowdown_percent();
    std::vector<ItemKey> keys = KeysNamed(is_relative ? all : next, limit.subject(), limit.name());
    // What must not happen often is allowed not to happen.
    if (keys.empty() && limit.has_max_count()) {
      keys.emplace_back(limit.subject(), limit.name());
      response->add_notes(Format("nothing in a step is named '{}', so it counts 0", limit.name()));
    }
    if (keys.empty()) {
      const std::string subject = Lowercase(v1::Subject_Name(limit.subject()));
      return Error(Code::kFailedPrecondition,
                   "the budget limits {}{}, which the steps of {} do not have",
                   subject.substr(subject.find('_') + 1),
                   limit.name().empty() ? "" : " '" + limit.name() + "'", next.front()->title);
    }
    if (is_relative) replaced.insert(keys.begin(), keys.end());
    budgeted.push_back(Judge(base, next, paced, keys, limit));
  }
  for (const ItemKey& key : base.empty() ? std::vector<ItemKey>() : GatedKeys(base, next)) {
    if (replaced.contains(key)) continue;
    v1::Limit limit;
    limit.set_subject(key.first);
    limit.set_name(base.front()->items.at(key).name);
    limit.set_max_slowdown_percent(request.has_max_slowdown_percent()
                                       ? request.max_slowdown_percent()
                                       : kDefaultSlowdownPercent);
    *response->add_gates() = Judge(base, next, paced, {&key, 1}, limit);
  }
  for (v1::Gate& gate : budgeted) *response->add_gates() = std::move(gate);
  return {};
}

v1::Verdict WorstVerdict(const v1::CheckReportsResponse& response) {
  v1::Verdict worst = v1::VERDICT_UNSPECIFIED;
  for (const v1::Gate& gate : response.gates()) worst = std::max(worst, gate.verdict());
  return worst;
}

void AddCauses(const Runs& base, const Runs& next, v1::CheckReportsResponse* response) {
  const v1::Comparison comparison = CompareRuns(base, next);
  for (const v1::Difference& one : comparison.differences()) {
    if (one.trend() == v1::TREND_WITHIN_NOISE || response->causes_size() == kMaxCauses) break;
    const bool is_step =
        one.subject() == v1::SUBJECT_RANGE && one.name() == next.front()->run.step_range();
    if (one.change_ns() > 0 && !is_step) *response->add_causes() = one;
  }
}

}  // namespace

Status ValidateSubject(v1::Subject subject, const std::string& name) {
  if (subject == v1::SUBJECT_UNSPECIFIED || !v1::Subject_IsValid(subject)) {
    return Status(Code::kInvalidArgument, "the subject is missing or unknown");
  }
  if ((subject < v1::SUBJECT_KERNEL || IsPeak(subject)) && !name.empty()) {
    return Error(Code::kInvalidArgument, "a total takes no name, such as '{}'", name);
  }
  if (name.size() > kMaxLimitNameBytes) {
    return Error(Code::kInvalidArgument, "a name holds at most {} bytes", kMaxLimitNameBytes);
  }
  return {};
}

Result<v1::CheckReportsResponse> CheckRuns(Runs base, Runs next,
                                           const v1::CheckReportsRequest& request) {
  RETURN_IF_ERROR(ValidateLimits(request));
  v1::CheckReportsResponse response;
  std::set<std::string> seen;
  size_t repeated = DropSeen(&next, &seen);
  repeated += DropSeen(&base, &seen);
  if (base.empty() && !request.base_reports().empty()) {
    return Status(Code::kFailedPrecondition, "the baseline is the recording that is being checked");
  }
  if (repeated > 0) {
    response.add_notes(Format("left out {} that had been given already",
                              CountOf(repeated, "recording", "recordings")));
  }
  ASSIGN_OR_RETURN(const std::string narrowed, KeepWhatSummariesHold(&base, &next));
  if (!narrowed.empty()) response.add_notes(narrowed);
  RETURN_IF_ERROR(RequireComparable(base, next));
  RETURN_IF_ERROR(AddGates(base, next, request, &response));
  const v1::Verdict on_times = WorstVerdict(response);
  RETURN_IF_ERROR(AddPeakGates(base, next, request, &response));
  if (response.gates().empty()) {
    return Status(Code::kFailedPrecondition,
                  "the reports have no kernel, range or call in common to judge; a budget can "
                  "limit copies");
  }

  response.set_verdict(WorstVerdict(response));
  if (on_times == v1::VERDICT_REGRESSED && !base.empty()) AddCauses(base, next, &response);
  uint64_t lost = 0;
  for (const Runs* side : {&base, &next}) {
    for (const auto& run : *side) {
      *(side == &base ? response.add_base_runs() : response.add_new_runs()) = run->run;
      lost += run->lost_events;
    }
  }
  for (const std::string& omission : next.front()->omissions)
    response.add_notes(Format("{} {}", next.front()->title, omission));
  if (lost > 0) response.add_notes("the reports lost " + CountOf(lost, "event", "events"));
  if (base.size() == 1 && next.size() == 1) {
    response.add_notes(
        "with one run on each side the noise between runs is assumed, not measured; `profile "
        "--repeat` records more");
  } else if (on_times == v1::VERDICT_INCONCLUSIVE) {
    response.add_notes("more runs on each side narrow the noise; `profile --repeat` records them");
  }
  return response;
}

}  // namespace warpline::server
