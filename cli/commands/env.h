#pragma once

#include <string>

#include "cli/output/table.h"

namespace warpline::cli {

struct EnvOptions {
  // Where the program will find the collector. Empty means beside this program.
  std::string directory;
  // NAME=VALUE alone, without a shell's words and quotes.
  bool plain = false;
};

// Prints the variables that give a program the sleeping collector.
Status PrintEnv(const EnvOptions& options, OutputFormat format);

}  // namespace warpline::cli
