// What a watch's rule may say, and how it reads.
#pragma once

#include <string>

#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline {

// Each report of a watch has this tag, with the watch's id.
constexpr const char* kWatchTag = "watch";

// Passes a spec that has no rule. A `standing` watch runs unattended, and may report less often.
Status ValidateWatch(const v1::RunSpec& spec, bool standing = false);

// How long the rule rests after a report's end. A schedule's period does that job for it.
int64_t CooldownOf(const v1::WatchRule& rule);

// Counts a report, which is that of `run`.
void NoteWatchReport(const std::string& run, int64_t unix_ns, v1::WatchState* state);

// Such as "range step over 20 ms", "gpu_active under 30% for 2 s" or "every 1 h".
std::string DescribeRule(const v1::WatchRule& rule);
// A metric's value with its unit, such as "12%" or "1.2 GHz".
std::string DescribeLevel(const std::string& metric, double value);
// "30%", "250W", "1.2GHz" or "10GB/s", in the metric's own unit. A bare number is in that.
Result<double> ParseLevel(const std::string& metric, const std::string& text);

}  // namespace warpline
