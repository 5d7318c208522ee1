#pragma once

#include <termios.h>
#include <unistd.h>

#include <csignal>

namespace warpline::cli {

// Held while a local program may use the terminal. The program has a session of its own, so that
// Ctrl-C can flush the trace before it ends. Ctrl-Z would therefore stop only the CLI and leave
// the program reading the shell's input, and a program that is killed cannot restore the modes.
class LentTerminal {
 public:
  LentTerminal() {
    // A background job would be stopped for setting the modes.
    in_foreground_ = tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &modes_) == 0;
    if (!in_foreground_) return;
    // A handler, because the program would inherit SIG_IGN.
    struct sigaction ignore {};
    ignore.sa_handler = [](int) {};
    ignore.sa_flags = SA_RESTART;
    sigaction(SIGTSTP, &ignore, &on_stop_);
  }
  LentTerminal(const LentTerminal&) = delete;
  ~LentTerminal() {
    if (!in_foreground_) return;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes_);
    sigaction(SIGTSTP, &on_stop_, nullptr);
  }

 private:
  bool in_foreground_ = false;
  termios modes_{};
  struct sigaction on_stop_ {};
};

}  // namespace warpline::cli
