#pragma once

#include "cli/client.h"
#include "common/shutdown.h"

namespace warpline::cli {

// The files of `profile --send`. With no paths it does nothing.
class Sender {
 public:
  // Lists the files in `spec`, and makes its command and directory those of the host's copy.
  static Result<Sender> Plan(const std::vector<std::string>& paths, v1::RunSpec* spec);

  // Uploads the files for one run, if the host takes them, and notes in `request` their hashes and
  // upload. Returns the signal that interrupted it, or 0.
  Result<int> Upload(const Client& client, const ShutdownSignals& signals,
                     v1::StartRunRequest* request) const;

 private:
  // In the order of RunSpec.sent.
  std::vector<std::string> sources_;
};

}  // namespace warpline::cli
