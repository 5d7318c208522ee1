// The labels that an agent gives its host, and the selectors that choose hosts by them.
#pragma once

#include <google/protobuf/map.h>

#include <string>
#include <vector>

#include "common/status.h"

namespace warpline {

using HostLabels = google::protobuf::Map<std::string, std::string>;

// For labels and selectors alike. What passes can be pasted into a shell or a list as it is.
Status ValidateHostLabels(const HostLabels& labels);
// Each item is KEY=VALUE.
Result<HostLabels> ParseHostLabels(const std::vector<std::string>& items);

// Whether `labels` has all of `selector`. An empty selector matches every host.
bool MatchesSelector(const HostLabels& labels, const HostLabels& selector);
// "pool=train,rack=7", by key.
std::string DescribeHostLabels(const HostLabels& labels);

}  // namespace warpline
