#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/file.h"

namespace warpline::cli {

// The path of warpline-server or warpline-agent, which lie beside this program.
Result<std::string> FindSibling(const std::string& name);

// A process in a session of its own, so that Ctrl-C reaches only the CLI.
class Child {
 public:
  struct Options {
    // The first is the program, which is looked for on PATH if it has no slash.
    std::vector<std::string> arguments;
    // Names and values, added to the environment.
    std::vector<std::pair<std::string, std::string>> variables;
    // Each gives the child our first descriptor under the second's number.
    std::vector<std::pair<int, int>> files;
    // Passes --lifeline-fd, so that the child ends when this object or this process does.
    bool with_lifeline = false;
  };

  static Result<std::unique_ptr<Child>> Start(Options options);
  Child(const Child&) = delete;
  ~Child() { Finish(); }

  // Lets go of the lifeline, waits, and returns the exit code; 1 if a signal ended the child.
  int Finish();
  bool HasExited();
  // Never waits for the child.
  void Abandon() { exit_code_ = 0; }
  // The child lives while any process holds this. It polls as an error once the child is gone.
  int lifeline() const { return lifeline_.get(); }

 private:
  Child() = default;
  void Reap(int flags);

  pid_t pid_ = -1;
  UniqueFd lifeline_;
  std::optional<int> exit_code_;
};

}  // namespace warpline::cli
