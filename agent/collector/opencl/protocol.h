// The OpenCL layer's records. They share the writer of layers/protocol.h, and so its order.
#pragma once

#include "agent/collector/layers/protocol.h"

namespace warpline::wire {

// How many commands of a process may await their OpenClWork.
constexpr uint32_t kMaxOpenClPending = 1U << 18;

enum class OpenClOperation : uint8_t { kKernel, kCopy, kFill, kMap, kUnmap, kMigration };

enum class OpenClPlace : uint8_t {
  // Host memory of which it is unknown, or unimportant, whether it is pinned.
  kHost,
  kPageable,
  kPinned,
  // The rest are on the device's side of a copy.
  kDevice,
  kImage,
  kShared,
};

// A command that gives the device work. Text: a kernel's name.
struct OpenClEnqueued {
  static constexpr Type kType = Type::kOpenClEnqueued;
  Header header;
  uint32_t correlation;
  uint32_t queue;
  uint32_t device;
  // Just before and after the driver's function.
  int64_t called_ns;
  int64_t returned_ns;
  uint64_t bytes;
  LaunchShape shape;
  OpenClOperation operation;
  OpenClPlace source;
  OpenClPlace destination;
};

enum class OpenClOutcome : uint32_t { kTimed, kFailed, kUntimed, kTooMany };

// What became of an OpenClEnqueued. One that gets none had not ended.
struct OpenClWork {
  static constexpr Type kType = Type::kOpenClWork;
  Header header;
  uint32_t correlation;
  OpenClOutcome outcome;
  // When the layer saw that it had ended.
  int64_t seen_ns;
  // These three are on the device's clock.
  uint64_t queued_ns;
  uint64_t start_ns;
  uint64_t end_ns;
};

struct OpenClSync {
  static constexpr Type kType = Type::kOpenClSync;
  Header header;
  SyncKind kind;
  int64_t time_ns;
  uint64_t event;
  uint32_t queue;
  uint32_t thread;
  uint32_t correlation;
};

struct OpenClMemory {
  static constexpr Type kType = Type::kOpenClMemory;
  Header header;
  OpenClPlace place;
  uint8_t is_release;
  int64_t time_ns;
  // A memory object's handle, or a pointer.
  uint64_t address;
  uint64_t bytes;
  // kMaxLayerDevices for the host's memory.
  uint32_t device;
  uint32_t correlation;
};

}  // namespace warpline::wire
