#include "agent/collector/opencl/devices.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

#include "agent/collector/hash.h"
#include "agent/collector/layers/handle_map.h"
#include "agent/collector/layers/vector.h"

namespace warpline::collector::opencl {
namespace {

using DeviceUuid = std::array<uint8_t, 16>;

constinit HandleMap<Device> known_devices;
pthread_once_t known_devices_once = PTHREAD_ONCE_INIT;

// For a driver without cl_khr_device_uuid: alike in a host's processes, and unlike a twin's.
DeviceUuid MakeUpUuid(cl_device_id device, const char* name) {
  auto* platform = Ask<cl_platform_id>(next.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  std::array<cl_device_id, wire::kMaxLayerDevices> all{};
  next.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, all.size(), all.data(), nullptr);
  const ptrdiff_t place = std::find(all.begin(), all.end(), device) - all.begin();
  std::array<char, 128> host{};
  gethostname(host.data(), host.size() - 1);

  std::array<char, 512> text{};
  std::snprintf(text.data(), text.size(), "%td %s %s", place, host.data(), name);
  const std::array<uint64_t, 2> halves = {HashText(text.data()), HashText(name)};
  DeviceUuid uuid{};
  std::memcpy(uuid.data(), halves.data(), uuid.size());
  return uuid;
}

Device Introduce(cl_device_id device) {
  const auto get_info = next.clGetDeviceInfo;
  auto name = Ask<std::array<char, 256>>(get_info, device, CL_DEVICE_NAME);
  name.back() = '\0';
  auto uuid = Ask<DeviceUuid>(get_info, device, CL_DEVICE_UUID_KHR);
  if (uuid == DeviceUuid{}) uuid = MakeUpUuid(device, name.data());
  const wire::LayerDevice record = {
      .uuid = uuid,
      .memory_bytes = Ask<cl_ulong>(get_info, device, CL_DEVICE_GLOBAL_MEM_SIZE),
      .multiprocessors = Ask<cl_uint>(get_info, device, CL_DEVICE_MAX_COMPUTE_UNITS)};
  return {DescribeDevice(record, name.data()),
          Ask<cl_bool>(get_info, device, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE};
}

}  // namespace

Device FindDevice(cl_device_id device) {
  // A forked child has its own connection, and describes them again.
  pthread_once(&known_devices_once,
               [] { pthread_atfork(nullptr, nullptr, [] { known_devices = {}; }); });
  if (const Device known = known_devices.Get(device); known.number != Device().number) return known;
  auto* parent = Ask<cl_device_id>(next.clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE);
  if (parent != nullptr && parent != device) return FindDevice(parent);
  const Device introduced = Introduce(device);
  known_devices.Put(device, introduced);
  return introduced;
}

Device FirstDeviceOf(cl_context context) {
  size_t bytes = 0;
  next.clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, nullptr, &bytes);
  Vector<cl_device_id> devices;
  const bool listed = bytes >= sizeof(void*) && devices.Reserve(bytes / sizeof(void*)) &&
                      next.clGetContextInfo(context, CL_CONTEXT_DEVICES, bytes, devices.data(),
                                            nullptr) == CL_SUCCESS;
  return listed ? FindDevice(*devices.data()) : Device();
}

}  // namespace warpline::collector::opencl
