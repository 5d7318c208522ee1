#pragma once

#include <string>

namespace warpline::launch {

// The launcher's side of protocol.h. What goes wrong becomes one line on stderr.
class AgentConnection {
 public:
  AgentConnection() = default;
  AgentConnection(const AgentConnection&) = delete;
  ~AgentConnection() { Close(); }

  // Asks for a recording. If there will be one, sets the variables that load the collector.
  // Exits if the agent finds fault with an option's value.
  bool Open(const std::string& request);
  // Negative once the recording is over.
  int fd() const { return fd_; }
  // For when `fd` is readable.
  void ReadFarewell();
  // Waits a moment, so that processes left behind can flush before their container ends.
  void ReportExit(int status);

 private:
  // Returns why not.
  std::string Ask(const std::string& request);
  void Close();

  int fd_ = -1;
};

}  // namespace warpline::launch
