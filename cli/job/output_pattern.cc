#include "cli/job/output_pattern.h"

#include <unistd.h>

#include "common/process.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

Result<std::string> ExpandWith(std::string_view rest, int number) {
  std::string path;
  while (!rest.empty()) {
    const char letter = rest.size() > 1 && rest[0] == '%' ? rest[1] : '\0';
    size_t length = 2;
    if (letter == 'h') {
      path += HostName();
    } else if (letter == 'p') {
      path += std::to_string(getpid());
    } else if (letter == 'n') {
      path += std::to_string(number);
    } else if (letter == 'q') {
      const size_t close = rest.find('}');
      if (!rest.starts_with("%q{") || close == rest.npos || close == 3) {
        return Status(Code::kInvalidArgument, "in -o, %q needs a variable's name, as in %q{RANK}");
      }
      const std::string name(rest.substr(3, close - 3));
      const std::string value = GetVariable(name.c_str());
      if (value.empty()) {
        return Error(Code::kInvalidArgument, "-o needs the variable {}, which is not set", name);
      }
      path += value;
      length = close + 1;
    } else {
      path += rest[0];
      length = letter == '%' ? 2 : 1;
    }
    rest.remove_prefix(length);
  }
  return path;
}

}  // namespace

Result<std::string> ExpandOutput(const std::string& pattern,
                                 const std::function<bool(const std::string&)>& is_free) {
  ASSIGN_OR_RETURN(std::string path, ExpandWith(pattern, 1));
  for (int number = 2;; ++number) {
    ASSIGN_OR_RETURN(std::string next, ExpandWith(pattern, number));
    if (next == path || is_free(path)) return path;
    path = std::move(next);
  }
}

bool MayDifferByRank(std::string_view pattern) {
  for (size_t at = pattern.find('%'); at != pattern.npos && at + 1 < pattern.size();
       at = pattern.find('%', at + 2)) {
    if (std::string_view("hpq").find(pattern[at + 1]) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace warpline::cli
