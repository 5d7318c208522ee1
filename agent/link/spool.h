#pragma once

#include <map>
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
  // Fails if another agent has it. A run that an earlier agent left unfinished gets an outcome.
  static Result<Spool> Open(const std::string& directory);

  const std::string& id() const { return id_; }
  std::vector<std::string> Runs() const;
  std::string PathOf(const std::string& run, v1::RunFile file) const;

  // Fails with kAlreadyExists for a run that is here already.
  Status Add(const std::string& run) const;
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
  // The outcomes that Open gave. They are not written, since only an upload can free a full disk.
  std::map<std::string, v1::RunOutcome> orphans_;
};

}  // namespace warpline::agent
