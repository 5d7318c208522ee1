#include "common/metrics.h"

#include <utility>

#include "common/clock.h"
#include "common/file.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline {
namespace {

// The number in a line such as "VmRSS:  1234 kB".
uint64_t StatusField(std::string_view status, std::string_view name) {
  for (const std::string_view line : Split(status, '\n')) {
    if (!line.starts_with(name)) continue;
    return ParseInteger<uint64_t>(Split(Trim(line.substr(name.size())), ' ').front()).value_or(0);
  }
  return 0;
}

}  // namespace

void MetricsPage::Begin(std::string_view name, std::string_view type, std::string_view help) {
  name_ = name;
  text_ += Format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void MetricsPage::Sample(double value, Labels labels, std::string_view suffix) {
  text_.append(name_).append(suffix);
  char before = '{';
  for (const auto& [name, label] : labels) {
    text_ += Format("{}{}=\"{}\"", std::exchange(before, ','), name, label);
  }
  text_ += Format("{} {}\n", labels.size() == 0 ? "" : "}", value);
}

void MetricsPage::AddProcess() {
  Begin("warpline_build_info", "gauge", "The version, as a label.");
  Sample(1, {{"version", Version()}});
  Add("process_cpu_seconds_total", "counter", "Processor time used.",
      static_cast<double>(ClockNs(CLOCK_PROCESS_CPUTIME_ID)) / kSecond);
  if (const Result<std::string> status = ReadFile("/proc/self/status"); status.ok()) {
    Add("process_resident_memory_bytes", "gauge", "Resident memory.",
        StatusField(*status, "VmRSS:") << 10);
    Add("process_threads", "gauge", "Threads.", StatusField(*status, "Threads:"));
  }
}

}  // namespace warpline
