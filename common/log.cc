#include "common/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>

namespace warpline {
namespace {

spdlog::logger& Logger() {
  // Never destroyed: library threads may still log while the process exits.
  static auto* const logger =
      new spdlog::logger("", std::make_shared<spdlog::sinks::ansicolor_stderr_sink_mt>());
  return *logger;
}

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  if (level == LogLevel::kInfo) return spdlog::level::info;
  return level == LogLevel::kWarning ? spdlog::level::warn : spdlog::level::err;
}

}  // namespace

void SetLogLevel(LogLevel least) { Logger().set_level(ToSpdlog(least)); }

void WriteLog(LogLevel level, std::string_view message) {
  // Messages quote users' text, which must not be able to forge a line.
  std::string line(message);
  std::replace_if(
      line.begin(), line.end(), [](unsigned char c) { return c < ' '; }, ' ');
  Logger().log(ToSpdlog(level), spdlog::string_view_t(line));
}

}  // namespace warpline
