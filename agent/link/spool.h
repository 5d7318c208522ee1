#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/file.h"
#include "warpline/v1/agent.pb.h"

namespace warpline::agent {

// The runs that the server has not yet made durable, a directory each. A run's directory exists
// before its program starts, which is how the server knows never to start it twice.
class Spool {
 public:
  // Fails if another agent has it. With `report_file`, which is for an agent of one run, the report
  // is written there and outlasts the spool.
  static Result<Spool> Open(const std::string& directory, const std::string& report_file = "");

  const std::string& id() const { return id_; }
  const std::string& directory() const { return directory_; }
  std::vector<std::string> Runs() const;
  std::string PathOf(const std::string& run, v1::RunFile file) const;
  std::string KeeperPath(const std::string& run) const { return RunDirectory(run) + "/keeper"; }
  std::string ScratchPath(const std::string& run) const { return RunDirectory(run) + "/scratch"; }

  // The name that the server last gave this host, for runs that start while it is out of reach.
  std::string Host() const;
  void SetHost(const std::string& host) const;

  // Fails with kAlreadyExists for a run that is here already.
  Status Add(const std::string& run) const;
  // A run that was started on the host, and what the server must first be told of it.
  Status Add(const v1::OpenRunRequest& opening) const;
  std::optional<v1::OpenRunRequest> Opening(const std::string& run) const;
  // Once a run has an outcome, its files are complete.
  Status SetOutcome(const std::string& run, const v1::RunOutcome& outcome) const;
  std::optional<v1::RunOutcome> Outcome(const std::string& run) const;

  void Remove(const std::string& run) const;
  // Keeps the files of a run that the server will not take, and returns where.
  std::string SetAside(const std::string& run) const;
  // Whether any run's files are here, set aside or not.
  bool HoldsData() const;

 private:
  Spool(std::string directory, File lock)
      : directory_(std::move(directory)), lock_(std::move(lock)) {}
  std::string RunDirectory(const std::string& run) const { return directory_ + "/runs/" + run; }

  std::string directory_;
  File lock_;
  std::string id_;
  std::string report_file_;
};

}  // namespace warpline::agent
