// What `watch` shares with `profile`.
#pragma once

#include "cli/commands/commands.h"

namespace warpline::cli {

// As a shell reports a program that a signal ended.
constexpr int kSignalStatusBase = 128;

// It need name no program.
Result<v1::RunSpec> MakeRunSpec(const ProfileOptions& options, bool local);
// `own_signal` is the first that this command received, or 0.
Result<int> ExitStatus(const v1::Run& run, int own_signal);

}  // namespace warpline::cli
