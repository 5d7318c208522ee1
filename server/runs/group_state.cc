#include "server/runs/group_state.h"

#include <algorithm>
#include <array>
#include <map>

#include "common/process.h"
#include "common/text.h"

namespace warpline::server {
namespace {

// So that a group fits in one reply, however many hosts have something to say.
constexpr int kMaxGroupWarnings = 64;
constexpr size_t kMaxMemberTextBytes = 1000;
constexpr std::string_view kTooManyWarnings =
    "There are more warnings; each host's run has its own.";

std::string MemberText(std::string_view text) {
  return ToUtf8(text.substr(0, kMaxMemberTextBytes));
}

std::string FailureOfProgram(const v1::RunOutcome& outcome) {
  if (outcome.cancelled() || outcome.ended_after_duration()) return {};
  const v1::ProgramExit& exit = outcome.exit();
  if (exit.has_signal()) return "the program died of " + SignalName(exit.signal());
  return exit.code() == 0 ? "" : Format("the program exited with status {}", exit.code());
}

std::string FailureOfMember(const v1::Run& group, const v1::Run& member) {
  if (!member.outcome().error().empty()) return MemberText(member.outcome().error());
  if (member.outcome().cancelled() && !group.cancel_requested()) return "its run was cancelled";
  return FailureOfProgram(member.outcome());
}

// A group's warning is "HOST,HOST: TEXT", and no host's name has a comma or a colon.
bool HasWarned(const v1::Run& group, std::string_view host, std::string_view text) {
  const auto& warnings = group.progress().warnings();
  return std::any_of(warnings.begin(), warnings.end(), [&](std::string_view warning) {
    const size_t colon = warning.find(": ");
    if (colon == std::string_view::npos || warning.substr(colon + 2) != text) return false;
    const std::vector<std::string_view> hosts = Split(warning.substr(0, colon), ',');
    return std::find(hosts.begin(), hosts.end(), host) != hosts.end();
  });
}

bool AbsorbWarnings(const MemberRuns& members, v1::Run* group) {
  const int before = group->progress().warnings_size();
  if (before > kMaxGroupWarnings) return false;
  std::map<std::string, std::vector<std::string_view>> hosts_of_text;
  for (const v1::Run& member : members) {
    const auto add = [&](const std::string& text) {
      if (!HasWarned(*group, member.host(), text)) hosts_of_text[text].push_back(member.host());
    };
    const auto& own =
        member.has_outcome() ? member.outcome().warnings() : member.progress().warnings();
    for (const std::string& warning : own) add(MemberText(warning));
    if (const std::string failure = FailureOfMember(*group, member); !failure.empty()) add(failure);
  }
  for (const auto& [text, hosts] : hosts_of_text) {
    v1::RunProgress* progress = group->mutable_progress();
    const bool full = progress->warnings_size() == kMaxGroupWarnings;
    progress->add_warnings(full ? std::string(kTooManyWarnings)
                                : Format("{}: {}", Join(hosts, ","), text));
    if (full) break;
  }
  return group->progress().warnings_size() != before;
}

ptrdiff_t PlaceOfPhase(v1::RunPhase phase) {
  constexpr std::array kOrder = {v1::RUN_PHASE_ATTACHING,         v1::RUN_PHASE_DELAYED,
                                 v1::RUN_PHASE_RECORDING,         v1::RUN_PHASE_RECORDED,
                                 v1::RUN_PHASE_AWAITING_CHILDREN, v1::RUN_PHASE_STOPPING,
                                 v1::RUN_PHASE_UPLOADING};
  return std::find(kOrder.begin(), kOrder.end(), phase) - kOrder.begin();
}

}  // namespace

std::string ShortfallOf(const v1::Run& group, const v1::Run& member) {
  const v1::RunOutcome& outcome = member.outcome();
  // A program that only returned a bad status was recorded to its end.
  const bool whole =
      outcome.error().empty() && !outcome.cancelled() && !outcome.exit().has_signal();
  std::string failure = whole ? "" : FailureOfMember(group, member);
  if (failure.empty() && member.has_outcome() && member.report().empty()) {
    return outcome.cancelled() ? "the run was cancelled before it began" : "it recorded nothing";
  }
  return failure;
}

bool Absorb(const MemberRuns& members, v1::Run* group) {
  bool changed = AbsorbWarnings(members, group);
  for (int i = 0; i < group->members_size(); ++i) {
    v1::Member* member = group->mutable_members(i);
    if (member->state() == members[i].state()) continue;
    member->set_run(members[i].id());
    member->set_state(members[i].state());
    member->set_error(FailureOfMember(*group, members[i]));
    changed = true;
  }
  return changed;
}

void AddProgress(const v1::RunProgress& member, v1::RunProgress* all) {
  if (PlaceOfPhase(member.phase()) < PlaceOfPhase(all->phase())) all->set_phase(member.phase());
  all->set_elapsed_ns(std::max(all->elapsed_ns(), member.elapsed_ns()));
  all->set_events(all->events() + member.events());
  all->set_lost_events(all->lost_events() + member.lost_events());
}

v1::RunOutcome OutcomeOfGroup(const v1::Run& group, const MemberRuns& members) {
  v1::RunOutcome outcome;
  *outcome.mutable_warnings() = group.progress().warnings();
  const v1::Run* first_failed = nullptr;
  for (const v1::Run& member : members) {
    const v1::RunOutcome& own = member.outcome();
    if (own.started()) outcome.set_started(true);
    if (own.cancelled() && group.cancel_requested()) outcome.set_cancelled(true);
    if (own.ended_after_duration()) outcome.set_ended_after_duration(true);
    if (own.has_exit() && !outcome.has_exit()) *outcome.mutable_exit() = own.exit();
    if (!FailureOfMember(group, member).empty() &&
        (first_failed == nullptr || member.ended_unix_ns() < first_failed->ended_unix_ns())) {
      first_failed = &member;
    }
  }
  if (first_failed == nullptr) return outcome;
  const v1::RunOutcome& first = first_failed->outcome();
  outcome.set_ended_after_duration(false);
  outcome.clear_exit();
  if (first.has_exit()) *outcome.mutable_exit() = first.exit();
  if (!first.error().empty() || first.cancelled()) {
    outcome.set_error(
        Format("{}: {}", first_failed->host(), FailureOfMember(group, *first_failed)));
  }
  return outcome;
}

}  // namespace warpline::server
