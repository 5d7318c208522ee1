#pragma once

#include <initializer_list>
#include <string_view>

#include "common/text.h"

namespace warpline {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

// Logs go to stderr, as text and from kInfo up until these are called.
void SetLogLevel(LogLevel least);
// Call it before starting any thread.
void SetJsonLogs(bool json);

void WriteLog(LogLevel level, std::string_view message);
// Says why the program ends: "PROGRAM: MESSAGE", or an entry if logs are JSON.
void LogLastWords(std::string_view program, std::string_view message);

template <typename... Args>
void Log(LogLevel level, fmt::format_string<Args...> format, Args&&... arguments) {
  WriteLog(level, FormatArguments(format, fmt::make_format_args(arguments...)));
}

// While it lives, what this thread logs carries these fields, unless their values are empty:
//   const LogFields fields({{"run", run.id()}, {"host", run.host()}});
class LogFields {
 public:
  explicit LogFields(std::initializer_list<std::pair<const char*, std::string_view>> fields);
  ~LogFields();
  LogFields(const LogFields&) = delete;
  LogFields& operator=(const LogFields&) = delete;

 private:
  size_t outer_count_;
};

}  // namespace warpline
