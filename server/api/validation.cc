#include "server/api/validation.h"

#include <algorithm>
#include <cctype>

#include "common/clock.h"
#include "common/text.h"

namespace warpline::server {
namespace {

constexpr size_t kMaxIdentityBytes = 128;
constexpr size_t kMaxNameBytes = 256;
constexpr size_t kMaxTags = 64;
constexpr size_t kMaxSearchBytes = 4096;
constexpr size_t kMaxSpecBytes = size_t{256} << 10;
constexpr int64_t kMaxWaitDays = 365;

template <typename... Args>
Status Invalid(fmt::format_string<Args...> format, Args&&... arguments) {
  return Error(Code::kInvalidArgument, format, std::forward<Args>(arguments)...);
}

bool HasNul(const std::string& text) { return text.find('\0') != std::string::npos; }

Status ValidateTimes(const v1::RunSpec& spec) {
  for (const int64_t time_ns : {spec.delay_ns(), spec.duration_ns()}) {
    if (time_ns < 0 || time_ns > kMaxWaitDays * 24 * 3600 * kSecond) {
      return Invalid("a delay or duration must be from 0 to {} days", kMaxWaitDays);
    }
  }
  if (spec.end_after_duration() && spec.duration_ns() == 0) {
    return Invalid("ending the program after the duration needs a duration");
  }
  if (spec.capture_profiler_api() && spec.delay_ns() > 0) {
    return Invalid("a capture starts after a delay or at cudaProfilerStart, not both");
  }
  return {};
}

}  // namespace

Status ValidateIdentityName(const std::string& name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == '@';
  };
  if (name.empty() || name.size() > kMaxIdentityBytes || name.front() == '-' ||
      !std::all_of(name.begin(), name.end(), allowed)) {
    return Invalid("'{}' is not a usable name: use up to {} letters, digits and . - _ @", name,
                   kMaxIdentityBytes);
  }
  return {};
}

Status ValidateNameAndTags(const std::string& name,
                           const google::protobuf::Map<std::string, std::string>& tags) {
  if (name == "latest") return Invalid("'latest' always means the newest report; use another name");
  if (name.size() > kMaxNameBytes) return Invalid("a name holds at most {} bytes", kMaxNameBytes);
  if (tags.size() > kMaxTags) return Invalid("a report has at most {} tags", kMaxTags);
  for (const auto& [key, value] : tags) {
    if (key.empty() || key.size() > kMaxNameBytes || value.size() > kMaxNameBytes) {
      return Invalid("a tag needs a key, and its key and value hold at most {} bytes each",
                     kMaxNameBytes);
    }
  }
  return {};
}

Status ValidateReportFilter(const v1::ReportFilter& filter) {
  if (filter.text().size() > kMaxSearchBytes) {
    return Invalid("a search holds at most {} bytes", kMaxSearchBytes);
  }
  if (filter.tags().size() > kMaxTags) return Invalid("a filter has at most {} tags", kMaxTags);
  return {};
}

Status ValidateRunSpec(const v1::RunSpec& spec) {
  if (spec.ByteSizeLong() > kMaxSpecBytes) {
    return Invalid("a run's command and variables hold at most {} KiB", kMaxSpecBytes >> 10);
  }
  if (spec.command().empty() || spec.command(0).empty()) return Invalid("the run names no program");
  if (HasNul(spec.directory()) ||
      std::any_of(spec.command().begin(), spec.command().end(), HasNul)) {
    return Invalid("a command or directory cannot hold a NUL byte");
  }
  for (const auto& [name, value] : spec.environment()) {
    if (name.empty() || name.find('=') != std::string::npos || HasNul(name) || HasNul(value)) {
      return Invalid("'{}' cannot be set as a variable", name);
    }
  }
  RETURN_IF_ERROR(ValidateTimes(spec));
  return ValidateNameAndTags(spec.name(), spec.tags());
}

}  // namespace warpline::server
