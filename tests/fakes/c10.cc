// PyTorch's libc10.so, with a profiler that keeps what it was last told.

#include "tests/fakes/c10.h"

#include <array>
#include <atomic>
#include <stdexcept>

namespace {

std::atomic<uint64_t> report_count;
thread_local std::array<int64_t, 6> last_report;
thread_local bool profiler_throws;

}  // namespace

void c10::reportMemoryUsageToProfiler(void* address, int64_t change, Total allocated,
                                      Total reserved, Device device) {
  ++report_count;
  last_report = {reinterpret_cast<intptr_t>(address), change,      static_cast<int64_t>(allocated),
                 static_cast<int64_t>(reserved),      device.type, device.index};
  if (profiler_throws) throw std::runtime_error("from the profiler");
}

void c10::reportOutOfMemoryToProfiler(int64_t bytes, Total allocated, Total reserved,
                                      Device device) {
  ++report_count;
  last_report = {
      0,           bytes,       static_cast<int64_t>(allocated), static_cast<int64_t>(reserved),
      device.type, device.index};
}

#pragma GCC visibility push(default)
extern "C" uint64_t FakeReportCount() { return report_count; }
extern "C" int64_t FakeLastReport(int field) { return last_report.at(field); }
extern "C" void FakeProfilerThrows(bool throws) { profiler_throws = throws; }
#pragma GCC visibility pop
