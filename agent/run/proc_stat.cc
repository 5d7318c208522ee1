#include "agent/run/proc_stat.h"

#include "common/file.h"
#include "common/text.h"

namespace warpline::agent {

std::optional<ProcStat> ProcStat::Read(pid_t pid) {
  const Result<std::string> text = ReadFile(Format("/proc/{}/stat", pid));
  if (!text.ok()) return std::nullopt;
  // The name stands in parentheses and may hold any character.
  const size_t open = text->find('(');
  const size_t close = text->rfind(") ");
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  const std::vector<std::string_view> fields =
      Split(std::string_view(*text).substr(close + 2), ' ');

  // proc(5) numbers the fields from 1, and these start at 3.
  enum Field { kState = 3 - 3, kParent = 4 - 3, kThreads = 20 - 3, kStartTime = 22 - 3 };
  if (fields.size() <= kStartTime) return std::nullopt;
  // A main thread that has left while others run is a zombie too.
  const bool exited = fields[kState] == "Z" && ParseInteger<int>(fields[kThreads]).value_or(0) <= 1;
  return ProcStat{ToUtf8(text->substr(open + 1, close - open - 1)),
                  ParseInteger<pid_t>(fields[kParent]).value_or(0), exited,
                  ParseInteger<uint64_t>(fields[kStartTime]).value_or(0)};
}

pid_t InnerPid(pid_t pid) {
  const Result<std::string> text = ReadFile(Format("/proc/{}/status", pid));
  if (!text.ok()) return 0;
  for (const std::string_view line : Split(*text, '\n')) {
    if (!line.starts_with("NSpid:")) continue;
    // After the heading, an id for each namespace from /proc's inwards.
    const std::vector<std::string_view> fields = Split(line, '\t');
    return fields.size() > 2 ? ParseInteger<pid_t>(fields.back()).value_or(0) : 0;
  }
  return 0;
}

}  // namespace warpline::agent
