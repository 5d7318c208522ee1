#pragma once

#include "agent/collector/opencl/dispatch.h"

namespace warpline::collector::opencl {

struct Device {
  // DescribeDevice's. The default stands for no device.
  uint32_t number = wire::kMaxLayerDevices;
  // A CPU or an integrated GPU, to which pinning makes no difference.
  bool shares_host_memory = false;
};

// These describe it to the agent at first sight. A sub-device counts as the whole.
Device FindDevice(cl_device_id device);
Device FirstDeviceOf(cl_context context);

}  // namespace warpline::collector::opencl
