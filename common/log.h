#pragma once

#include <string_view>

#include "common/text.h"

namespace warpline {

enum class LogLevel { kInfo, kWarning, kError };

// Logs go to stderr. Until this is called, every level does.
void SetLogLevel(LogLevel least);
void WriteLog(LogLevel level, std::string_view message);

template <typename... Args>
void Log(LogLevel level, fmt::format_string<Args...> format, Args&&... arguments) {
  WriteLog(level, FormatArguments(format, fmt::make_format_args(arguments...)));
}

}  // namespace warpline
