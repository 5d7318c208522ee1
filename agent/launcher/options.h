#pragma once

#include <string>

namespace warpline::launch {

struct Options {
  // Ready to send.
  std::string request;
  // The rest of argv.
  char** command = nullptr;
};

[[noreturn]] void BadUsage(const std::string& problem);

// Exits after --help or bad usage. The values are the agent's to judge.
Options ParseOptions(char** argv);

}  // namespace warpline::launch
