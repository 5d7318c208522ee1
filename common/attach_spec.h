// The parts of a RunSpec that concern processes which are already running.
#pragma once

#include <string>
#include <vector>

#include "common/clock.h"
#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline {

// Of an attached run that names none: nobody waits for such a process to end.
constexpr int64_t kDefaultAttachDurationNs = 5 * kSecond;
constexpr int kMaxAttachedProcesses = 256;

bool IsEmpty(const v1::AttachTarget& target);
// An empty one is valid.
Status ValidateAttachTarget(const v1::AttachTarget& target);
// Of a spec with `attach`. Refuses what must be arranged before a program starts.
Status ValidateAttach(const v1::RunSpec& spec);

// An empty target names every process.
bool Names(const v1::AttachTarget& target, int pid, const v1::Placement& placement);
// As much as the target says.
v1::Placement PlacementNamedBy(const v1::AttachTarget& target);
// "process 12", "processes 12, 13", "pod ml/train-0" or "Slurm job 77".
std::string DescribeTarget(const v1::AttachTarget& target);

// The --allow-attach of an agent that serves the user who starts it: that user, or for root all.
std::vector<std::string> OwnAttachUsers();

}  // namespace warpline
