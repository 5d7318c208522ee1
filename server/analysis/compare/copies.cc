#include "server/analysis/compare/copies.h"

namespace warpline::server {

std::string ComparedCopyName(const v1::Label& label, const std::string& name) {
  // Vulkan's have no direction to go by.
  if (label.has_graphics()) return name;
  if (label.kind() == v1::SLICE_KIND_MEMSET) return "memset";
  // Mappings and migrations are not the copies of their direction.
  if (name.starts_with("[OpenCL ") && !name.starts_with("[OpenCL memcpy")) return name;
  switch (label.transfer().direction()) {
    case v1::COPY_DIRECTION_HOST_TO_DEVICE:
      return "host to device";
    case v1::COPY_DIRECTION_DEVICE_TO_HOST:
      return "device to host";
    case v1::COPY_DIRECTION_DEVICE_TO_DEVICE:
      return "device to device";
    case v1::COPY_DIRECTION_HOST_TO_HOST:
      return "host to host";
    case v1::COPY_DIRECTION_PEER_TO_PEER:
      return "peer to peer";
    default:
      return "other copy";
  }
}

bool IsStagedByHost(const v1::Label& label) {
  return label.transfer().source() == v1::MEMORY_KIND_PAGEABLE ||
         label.transfer().destination() == v1::MEMORY_KIND_PAGEABLE;
}

}  // namespace warpline::server
