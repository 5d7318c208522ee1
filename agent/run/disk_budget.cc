#include "agent/run/disk_budget.h"

#include <algorithm>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::agent {
namespace {

constexpr int64_t kRemeasureNs = 100 * kMillisecond;
// Measuring a spool of many runs takes at most this part of the time.
constexpr int kMeasuringShare = 20;

// A directory's own size counts, so that empty runs cannot pile up without end.
uint64_t BytesOfRuns(const std::string& folder) {
  uint64_t bytes = 0;
  for (const std::string& run : ListDirectory(folder)) {
    const std::string path = Format("{}/{}", folder, run);
    bytes += FileSize(path);
    for (const std::string& file : ListDirectory(path)) {
      bytes += FileSize(Format("{}/{}", path, file));
    }
  }
  return bytes;
}

}  // namespace

uint64_t DiskBudget::UsedBytes() {
  const std::lock_guard lock(mutex_);
  if (const int64_t start_ns = MonotonicNs(); start_ns >= stale_ns_) {
    used_bytes_ = BytesOfRuns(directory_ + "/runs") + BytesOfRuns(directory_ + "/refused");
    stale_ns_ = start_ns + std::max(kRemeasureNs, (MonotonicNs() - start_ns) * kMeasuringShare);
  }
  return used_bytes_;
}

Status DiskBudget::Check() {
  if (UsedBytes() < max_bytes_) return {};
  return Error(Code::kResourceExhausted, "the agent's spool {} has reached --max-spool, {}",
               directory_, FormatBytes(max_bytes_));
}

void DiskBudget::MeasureAgain() {
  const std::lock_guard lock(mutex_);
  stale_ns_ = 0;
}

}  // namespace warpline::agent
