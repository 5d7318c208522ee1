// The words of Hello.features.
#pragma once

namespace warpline {

constexpr const char* kCountersFeature = "counters";
constexpr const char* kSentFeature = "sent";

}  // namespace warpline
