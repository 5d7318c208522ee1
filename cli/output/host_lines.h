#pragma once

#include <map>
#include <string>
#include <vector>

#include "warpline/v1/api.pb.h"

namespace warpline::cli {

// Makes the output of several hosts readable as one: whole lines, each after its host's name.
class HostLines {
 public:
  // The lines that `output` completes, which may be none.
  v1::Output Add(const v1::Output& output);
  // Those that were never completed.
  std::vector<v1::Output> Finish();

 private:
  struct Stream {
    std::string line;
    bool after_return = false;
  };

  // By host, and whether it is stderr.
  std::map<std::pair<std::string, bool>, Stream> streams_;
};

}  // namespace warpline::cli
