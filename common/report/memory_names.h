// How the events of memory are named and placed in a report, whatever recorded them.
#pragma once

#include "warpline/v1/report.pb.h"

namespace warpline {

inline const char* MigrationName(const v1::Transfer& transfer) {
  const bool asked = transfer.cause() == v1::MIGRATION_CAUSE_USER;
  switch (transfer.direction()) {
    case v1::COPY_DIRECTION_HOST_TO_DEVICE:
      return asked ? "Prefetch to GPU" : "Migration to GPU";
    case v1::COPY_DIRECTION_DEVICE_TO_HOST:
      return asked ? "Prefetch to host" : "Migration to host";
    default:
      return asked ? "Prefetch between GPUs" : "Migration between GPUs";
  }
}

// Of a label on a MEMORY, TENSORS or PAGING track.
inline const char* MemoryEventName(const v1::Label& label) {
  const bool is_tensor = label.transfer().allocator() == v1::ALLOCATOR_FRAMEWORK;
  switch (label.kind()) {
    case v1::SLICE_KIND_ALLOCATION:
      return is_tensor ? "Tensor allocation" : "Allocation";
    case v1::SLICE_KIND_RELEASE:
      return is_tensor ? "Tensor release" : "Release";
    case v1::SLICE_KIND_FAILED_ALLOCATION:
      return is_tensor ? "Failed tensor allocation" : "Failed allocation";
    case v1::SLICE_KIND_RESERVATION:
      return "Reservation";
    case v1::SLICE_KIND_GPU_FAULT:
      return "GPU page fault";
    case v1::SLICE_KIND_CPU_FAULT:
      return "CPU page fault";
    default:
      return MigrationName(label.transfer());
  }
}

// Of a fault or a migration.
inline v1::PagingRow PagingRowOf(v1::SliceKind kind, v1::CopyDirection direction = {},
                                 v1::MigrationCause cause = {}) {
  if (kind == v1::SLICE_KIND_GPU_FAULT) return v1::PAGING_ROW_GPU_FAULTS;
  if (kind == v1::SLICE_KIND_CPU_FAULT) return v1::PAGING_ROW_CPU_FAULTS;
  if (cause == v1::MIGRATION_CAUSE_USER) return v1::PAGING_ROW_PREFETCHES;
  switch (direction) {
    case v1::COPY_DIRECTION_HOST_TO_DEVICE:
      return v1::PAGING_ROW_TO_GPU;
    case v1::COPY_DIRECTION_DEVICE_TO_HOST:
      return v1::PAGING_ROW_TO_HOST;
    default:
      return v1::PAGING_ROW_BETWEEN_GPUS;
  }
}

}  // namespace warpline
