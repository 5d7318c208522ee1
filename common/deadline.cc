#include "common/deadline.h"

#include <utility>

#include "common/clock.h"

namespace warpline {
namespace {

// Not a std::exception, so that no handler on the way takes it for a library's failure.
struct DeadlinePassed {};

thread_local int64_t thread_deadline_ns = INT64_MAX;

}  // namespace

Status WithDeadline(int64_t limit_ns, const std::function<Status()>& work) {
  const int64_t outer_ns = std::exchange(thread_deadline_ns, MonotonicNs() + limit_ns);
  Status status;
  try {
    status = work();
  } catch (const DeadlinePassed&) {
    status = {Code::kDeadlineExceeded, {}};
  }
  if (!status.ok() && DeadlineHasPassed()) status = {Code::kDeadlineExceeded, "out of time"};
  thread_deadline_ns = outer_ns;
  return status;
}

Status WithoutDeadline(const std::function<Status()>& work) {
  const int64_t start_ns = MonotonicNs();
  const int64_t outer_ns = std::exchange(thread_deadline_ns, INT64_MAX);
  Status status = work();
  if (outer_ns != INT64_MAX) thread_deadline_ns = outer_ns + (MonotonicNs() - start_ns);
  return status;
}

bool DeadlineHasPassed() {
  return thread_deadline_ns != INT64_MAX && MonotonicNs() >= thread_deadline_ns;
}

void CheckDeadline() {
  if (DeadlineHasPassed()) throw DeadlinePassed();
}

}  // namespace warpline
