// Finds the moment at which CUPTI can leave a running program. docs/architecture.md has the
// experiments behind each condition.
//
// cuptiFinalize is safe as a thread leaves its outermost CUDA call, while no other is in one or
// has just been, and while no other launches graphs. The program's own threads therefore do it,
// and an idle program keeps CUPTI, at no cost, until it calls CUDA again.
#pragma once

#include "agent/collector/cupti_api.h"
#include "agent/collector/protocol.h"

namespace warpline::collector::departure {

// For each graph launch while CUPTI is attached, on the thread that makes it.
void NoteGraphLaunch();
bool SeveralLaunchGraphs();

// From now on OnCall hears of every CUDA call's entry and exit.
void Watch();
bool IsWatching();
// Returns once the calls that began before Watch have ended, unless they are blocked.
void AwaitEarlierCalls();
// From now on OnCall may ask for an action, once.
void Allow();

enum class Action { kNone, kFinalize, kGiveUp };
// After any other than kNone, the caller acts and then calls Settle.
Action OnCall(CUpti_CallbackDomain domain, const CUpti_CallbackData& call);
void Settle(wire::Residue residue);

// Runs `step` while other threads wait before their next CUDA call. Those in a long one go on.
void WhileCallersWait(void (*step)());

// Waits for Settle while the program is calling CUDA, for a few seconds at most.
wire::Residue AwaitOutcome();
// Withdraws Allow, or waits for the action that it led to. False if that does not end.
bool CallOff();

}  // namespace warpline::collector::departure
