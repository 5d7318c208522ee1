// What a run on several hosts looks like, given the runs of its members.
#pragma once

#include <vector>

#include "warpline/v1/api.pb.h"

namespace warpline::server {

// One for each of a group's members, in their order. A host on which the run could not be started
// has a failed run without an id.
using MemberRuns = std::vector<v1::Run>;

// Why the member's report is missing or incomplete; empty if it is whole or still being recorded.
std::string ShortfallOf(const v1::Run& group, const v1::Run& member);

// Brings `members` and the warnings up to date. While a group is open, its stored progress holds
// the warnings so far. Returns whether anything changed.
bool Absorb(const MemberRuns& members, v1::Run* group);

// Adds the counts of `member` to `all`, whose phase is that of the member furthest behind.
void AddProgress(const v1::RunProgress& member, v1::RunProgress* all);

// Once all have ended. Its status is that of the first to fail.
v1::RunOutcome OutcomeOfGroup(const v1::Run& group, const MemberRuns& members);

}  // namespace warpline::server
