#pragma once

#include <deque>
#include <functional>
#include <set>

#include "cli/client.h"
#include "cli/commands/commands.h"
#include "common/shutdown.h"

namespace warpline::cli {

// Prints and saves the reports of a watching run as they arrive.
class WatchReports {
 public:
  // Fails if they could not be saved, so that this is said before the watch begins.
  static Result<WatchReports> Plan(const ProfileOptions& options, OutputFormat format);

  // Does not wait. It calls `make_room` before it prints.
  void Deliver(const Client& client, const v1::WatchState& state,
               const std::function<void()>& make_room);
  // Waits for the rest, and prints the counts. Fails if any could not be delivered.
  Status Conclude(const Client& client, const ShutdownSignals& signals, const v1::Run& run);

 private:
  std::string PathOf(const std::string& id, size_t number) const;
  Status Save(const Client& client, const v1::Report& report, const std::string& path) const;
  Status Print(const Client& client, const v1::Report& report, const std::string& path);
  Status Take(const Client& client, const v1::Run& run);

  OutputFormat format_ = OutputFormat::kTable;
  std::string output_;
  bool force_overwrite_ = false;
  // Of the runs in the latest state.
  std::set<std::string> known_;
  std::deque<std::string> awaited_;
  size_t delivered_ = 0;
  std::vector<std::string> as_json_;
  Status failure_;
};

}  // namespace warpline::cli
