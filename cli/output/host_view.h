// What hosts have, for `hosts` and `doctor`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "warpline/v1/api.pb.h"

namespace warpline::cli {

// Of every vendor, such as "2 x AMD Instinct MI210, Intel Arc A770".
std::string DescribeAllGpus(const v1::HostInfo& info);
// The names of that API's drivers, but for those that only lack a device.
std::string DescribeDrivers(const v1::HostInfo& info, std::string_view api);
// Those drivers, a row for each version, with the hosts that have it.
v1::Table DriversOfHosts(const std::vector<v1::Host>& hosts);
// A line for each GPU and driver, and its problem below it.
std::string InventoryAsText(const v1::HostInfo& info, size_t width);

}  // namespace warpline::cli
