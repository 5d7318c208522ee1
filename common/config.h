// How the server and the agent are configured: by flags, variables and a file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace warpline {

// Options that take a TIME such as 30d and a SIZE such as 500GiB.
CLI::Option* AddTimeOption(CLI::App* app, const std::string& name, int64_t* ns,
                           const std::string& help);
CLI::Option* AddSizeOption(CLI::App* app, const std::string& name, uint64_t* bytes,
                           const std::string& help);

// Adds --version, --config and the logging flags to `app`, then parses. Returns the exit status if
// the program is to end, having said why.
//
// A flag beats its variable (WARPLINE_MAX_RATE for --max-rate, with commas between a list's items),
// which beats the file. Hidden options and those of subcommands have no variable. Variables are
// applied last, unseen by CLI11's `required` and `needs`, so check such rules afterwards.
//
// The CLI passes --no-variables to the servers and agents that it starts, so that an operator's
// settings leave them alone. Only options that were given an `envname` then have a variable.
std::optional<int> Configure(CLI::App* app, int argc, char** argv);

}  // namespace warpline
