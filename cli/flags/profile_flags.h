// The flags that `watch` shares with `profile`.
#pragma once

#include "cli/commands/commands.h"
#include "cli/flags/flags.h"

namespace warpline::cli {

// Everything from `--` or the first word that is no option is the program's, whatever it holds.
std::vector<std::string> TakeProgram(const CLI::App& command, std::vector<std::string>* arguments);
// Gives a command all the flags of `profile`.
void AddProfileFlags(CLI::App* c, ProfileOptions& o);

void AddWatchCommands(Parser& parser);

}  // namespace warpline::cli
