#pragma once

#include <map>

#include "agent/link/run_table.h"
#include "common/channel.h"

namespace warpline::agent {

// Sends the spool to the server over one connection, while the programs run.
class Uploader {
 public:
  Uploader(const Channel* channel, const Spool* spool, RunTable* runs)
      : channel_(channel), spool_(spool), runs_(runs) {}

  // Sends a piece of each file that has grown, and hands over each run that has ended and is all
  // sent. Returns whether more is ready. After a failure, calling again resumes.
  Result<bool> Step();

 private:
  // Tells the server of a run that was started on the host.
  Status Announce(const std::string& run);
  void SetAside(const std::string& run, const Status& refusal);
  Result<bool> StepRun(const std::string& run);
  // Returns whether the file has more.
  Result<bool> SendPiece(const std::string& run, v1::RunFile file);

  const Channel* channel_;
  const Spool* spool_;
  RunTable* runs_;
  // How much of each file the server last said that it has.
  std::map<std::pair<std::string, v1::RunFile>, uint64_t> sent_;
  // The server's last word on each run's announcement.
  std::map<std::string, Status> announced_;
};

}  // namespace warpline::agent
