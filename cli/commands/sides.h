// Gathers the reports of a comparison on one server.
#pragma once

#include <map>

#include "cli/client.h"

namespace warpline::cli {

constexpr int kMaxRunsOfSide = 100;
constexpr std::string_view kTagPrefix = "tag:";
// `profile --repeat` gives its runs one value of this tag.
constexpr const char* kRepeatTag = "repeat";

class Sides {
 public:
  using Ids = google::protobuf::RepeatedPtrField<std::string>;

  // Each word is a REPORT, or "tag:KEY=VALUE,..." for the newest reports with those tags. If any
  // is a file, the stored reports are brought to a private server, so the file goes nowhere.
  static Result<Sides> Open(const std::vector<std::string>& base,
                            const std::vector<std::string>& next);

  const Client& client() const { return *client_; }
  // On that client's server.
  const Ids& base() const { return base_; }
  const Ids& next() const { return next_; }

  // Puts back the ids that outlast this command. A file has none.
  void RestoreIds(google::protobuf::RepeatedPtrField<v1::ComparedRun>* runs) const;

 private:
  std::optional<Client> client_;
  Ids base_;
  Ids next_;
  std::map<std::string, std::string> lasting_ids_;
};

}  // namespace warpline::cli
