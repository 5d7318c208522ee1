// How kernels, copies and waits are described in a report, whatever recorded them.
#pragma once

#include <array>
#include <cstdint>

#include "warpline/v1/report.pb.h"

namespace warpline {

// The outermost frame of a stack that could not be unwound to its thread's entry.
constexpr const char* kIncompleteStackName = "[incomplete stack]";

struct CopyDescription {
  // As Nsight Systems names it.
  const char* name;
  v1::CopyDirection direction;
};

// `kind` is CUPTI's number for it. Nsight Systems uses those too, and adds three.
inline CopyDescription DescribeCopy(uint64_t kind) {
  constexpr auto kByKind = std::to_array<CopyDescription>({
      {"[CUDA memcpy Unknown]", v1::COPY_DIRECTION_UNSPECIFIED},
      {"[CUDA memcpy Host-to-Device]", v1::COPY_DIRECTION_HOST_TO_DEVICE},
      {"[CUDA memcpy Device-to-Host]", v1::COPY_DIRECTION_DEVICE_TO_HOST},
      {"[CUDA memcpy Host-to-Array]", v1::COPY_DIRECTION_HOST_TO_DEVICE},
      {"[CUDA memcpy Array-to-Host]", v1::COPY_DIRECTION_DEVICE_TO_HOST},
      {"[CUDA memcpy Array-to-Array]", v1::COPY_DIRECTION_DEVICE_TO_DEVICE},
      {"[CUDA memcpy Array-to-Device]", v1::COPY_DIRECTION_DEVICE_TO_DEVICE},
      {"[CUDA memcpy Device-to-Array]", v1::COPY_DIRECTION_DEVICE_TO_DEVICE},
      {"[CUDA memcpy Device-to-Device]", v1::COPY_DIRECTION_DEVICE_TO_DEVICE},
      {"[CUDA memcpy Host-to-Host]", v1::COPY_DIRECTION_HOST_TO_HOST},
      {"[CUDA memcpy Peer-to-Peer]", v1::COPY_DIRECTION_PEER_TO_PEER},
      {"[CUDA memcpy Unified Host-to-Device]", v1::COPY_DIRECTION_HOST_TO_DEVICE},
      {"[CUDA memcpy Unified Device-to-Host]", v1::COPY_DIRECTION_DEVICE_TO_HOST},
      {"[CUDA memcpy Unified Device-to-Device]", v1::COPY_DIRECTION_DEVICE_TO_DEVICE},
  });
  return kByKind[kind < kByKind.size() ? kind : 0];
}

inline const char* SyncName(v1::SliceKind kind) {
  switch (kind) {
    case v1::SLICE_KIND_STREAM_SYNC:
      return "Stream sync";
    case v1::SLICE_KIND_EVENT_SYNC:
      return "Event sync";
    case v1::SLICE_KIND_STREAM_WAIT:
      return "Stream wait";
    default:
      return "Event record";
  }
}

// The collector, which cannot include protobuf, has a shape type of its own.
template <typename Shape>
void SetLaunch(const Shape& shape, v1::KernelLaunch* launch) {
  launch->set_grid_x(shape.grid[0]);
  launch->set_grid_y(shape.grid[1]);
  launch->set_grid_z(shape.grid[2]);
  launch->set_block_x(shape.block[0]);
  launch->set_block_y(shape.block[1]);
  launch->set_block_z(shape.block[2]);
  launch->set_registers_per_thread(shape.registers_per_thread);
  launch->set_static_shared_bytes(shape.static_shared_bytes);
  launch->set_dynamic_shared_bytes(shape.dynamic_shared_bytes);
  launch->set_local_bytes_per_thread(shape.local_bytes_per_thread);
}

}  // namespace warpline
