// The collector reads every CUPTI's records through the types of CUDA 12.0. This compiles only if
// each field that it reads lies in the same place in the newest types of the headers in use.

#include <cstddef>

#include "agent/collector/cupti_api.h"
#include "tests/fakes/newest_records.h"

namespace warpline {

#define SAME_FIELD(Ours, ours, Theirs, theirs)                      \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(Theirs::theirs))
#define SAME(Record, field) SAME_FIELD(collector::Record, field, newest::Record, field)
#define SAME_WORK(Record)    \
  SAME(Record, kind);        \
  SAME(Record, start);       \
  SAME(Record, end);         \
  SAME(Record, graphNodeId); \
  SAME(Record, deviceId);    \
  SAME(Record, streamId);    \
  SAME(Record, correlationId)

SAME_WORK(KernelRecord);
SAME(KernelRecord, name);
SAME(KernelRecord, gridX);
SAME(KernelRecord, gridY);
SAME(KernelRecord, gridZ);
SAME(KernelRecord, blockX);
SAME(KernelRecord, blockY);
SAME(KernelRecord, blockZ);
SAME(KernelRecord, registersPerThread);
SAME(KernelRecord, staticSharedMemory);
SAME(KernelRecord, dynamicSharedMemory);
SAME(KernelRecord, localMemoryPerThread);

SAME_WORK(CopyRecord);
SAME(CopyRecord, copyKind);
SAME(CopyRecord, srcKind);
SAME(CopyRecord, dstKind);
SAME(CopyRecord, bytes);

SAME_WORK(PeerCopyRecord);
SAME(PeerCopyRecord, copyKind);
SAME(PeerCopyRecord, srcKind);
SAME(PeerCopyRecord, dstKind);
SAME(PeerCopyRecord, bytes);

SAME_WORK(MemsetRecord);
SAME(MemsetRecord, memoryKind);
SAME(MemsetRecord, bytes);

SAME(MemoryRecord, kind);
SAME(MemoryRecord, memoryOperationType);
SAME(MemoryRecord, memoryKind);
SAME(MemoryRecord, timestamp);
SAME(MemoryRecord, address);
SAME(MemoryRecord, bytes);
SAME(MemoryRecord, deviceId);
SAME(MemoryRecord, correlationId);
SAME(MemoryRecord, memoryPoolConfig.memoryPoolType);
SAME(MemoryRecord, memoryPoolConfig.address);
SAME(MemoryRecord, memoryPoolConfig.pool.size);

SAME(PoolRecord, kind);
SAME(PoolRecord, memoryPoolOperationType);
SAME(PoolRecord, memoryPoolType);
SAME(PoolRecord, correlationId);
SAME(PoolRecord, deviceId);
SAME(PoolRecord, address);
SAME(PoolRecord, size);
SAME(PoolRecord, timestamp);

SAME(PagingRecord, kind);
SAME(PagingRecord, counterKind);
SAME(PagingRecord, value);
SAME(PagingRecord, start);
SAME(PagingRecord, end);
SAME(PagingRecord, address);
SAME(PagingRecord, srcId);
SAME(PagingRecord, dstId);
SAME(PagingRecord, flags);

SAME(DeviceRecord, kind);
SAME(DeviceRecord, id);
SAME(DeviceRecord, name);
SAME(DeviceRecord, uuid);
SAME(DeviceRecord, isCudaVisible);
SAME(DeviceRecord, isMigEnabled);
SAME(DeviceRecord, migUuid);
SAME(DeviceRecord, globalMemorySize);
SAME(DeviceRecord, computeCapabilityMajor);
SAME(DeviceRecord, computeCapabilityMinor);
SAME(DeviceRecord, numMultiprocessors);

#if CUPTI_API_VERSION >= 130000
SAME_FIELD(collector::SubscriberParams, size, CUpti_SubscriberParams, structSize);
SAME_FIELD(collector::SubscriberParams, name, CUpti_SubscriberParams, subscriberName);
SAME_FIELD(collector::SubscriberParams, other_name, CUpti_SubscriberParams, oldSubscriberName);
SAME_FIELD(collector::SubscriberParams, other_name_size, CUpti_SubscriberParams, oldSubscriberSize);
#endif

}  // namespace warpline
