#include "common/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>

#include <array>
#include <map>

namespace warpline {
namespace {

bool json_logs = false;
thread_local std::vector<std::pair<const char*, std::string>> thread_fields;

spdlog::logger& Logger() {
  // Never destroyed: library threads may still log while the process exits.
  static auto* const logger =
      new spdlog::logger("", std::make_shared<spdlog::sinks::ansicolor_stderr_sink_mt>());
  return *logger;
}

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  return std::array{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                    spdlog::level::err}[static_cast<size_t>(level)];
}

// Messages quote users' text, which must not be able to forge a line or command a terminal.
std::string OnOneLine(std::string_view text) {
  std::string line = ToUtf8(text);
  for (size_t at = 0; at < line.size(); ++at) {
    const std::string_view rest = std::string_view(line).substr(at);
    if (static_cast<unsigned char>(rest[0]) < ' ' || rest[0] == '\x7f') {
      line[at] = ' ';
    } else if (rest[0] == '\xc2' && static_cast<unsigned char>(rest[1]) < 0xa0) {
      line.replace(at, 2, " ");
    } else if (rest.starts_with("\u2028") || rest.starts_with("\u2029")) {
      line.replace(at, 3, " ");
    }
  }
  return line;
}

std::string QuotedOnOneLine(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : OnOneLine(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

}  // namespace

void SetLogLevel(LogLevel least) { Logger().set_level(ToSpdlog(least)); }

void SetJsonLogs(bool json) {
  json_logs = json;
  if (!json) return Logger().set_pattern("%+");
  Logger().set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})",
                       spdlog::pattern_time_type::utc);
}

void WriteLog(LogLevel level, std::string_view message) {
  if (!Logger().should_log(ToSpdlog(level))) return;
  // An inner field replaces an outer one of its name.
  std::map<std::string_view, std::string_view> fields;
  for (const auto& [name, value] : thread_fields) fields[name] = value;
  std::string line = json_logs ? "\"message\":" + QuotedOnOneLine(message) : OnOneLine(message);
  for (const auto& [name, value] : fields) {
    line += (json_logs ? Format(",\"{}\":", name) : Format(" {}=", name)) + QuotedOnOneLine(value);
  }
  Logger().log(ToSpdlog(level), spdlog::string_view_t(line));
}

void LogLastWords(std::string_view program, std::string_view message) {
  if (json_logs) return WriteLog(LogLevel::kError, message);
  std::fputs(Format("{}: {}\n", program, OnOneLine(message)).c_str(), stderr);
}

LogFields::LogFields(std::initializer_list<std::pair<const char*, std::string_view>> fields)
    : outer_count_(thread_fields.size()) {
  for (const auto& [name, value] : fields) {
    if (!value.empty()) thread_fields.emplace_back(name, value);
  }
}

LogFields::~LogFields() { thread_fields.resize(outer_count_); }

}  // namespace warpline
