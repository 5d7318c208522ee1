// The views of what was allocated, and of what unified memory did.
#include "common/text.h"
#include "server/formats/sqlite/schema.h"
#include "server/formats/sqlite/view_fields.h"
#include "warpline/v1/report.pb.h"

namespace warpline::server::sqlite {
namespace {

// These numbers are spelt out in the views below.
static_assert(v1::SLICE_KIND_ALLOCATION == 6 && v1::SLICE_KIND_RELEASE == 7 &&
              v1::SLICE_KIND_FAILED_ALLOCATION == 28 && v1::SLICE_KIND_RESERVATION == 29 &&
              v1::SLICE_KIND_MIGRATION == 30);

Field AllocatorField() {
  return {"allocator", "driver, pool, virtual or framework", FromLabel("allocator"), kText};
}

std::vector<Relation> AllocationViews() {
  const Field gpu = FromTrack("gpu", "In gpus");
  const Field stack = {"stack", "In stacks, if it was recorded", "e.stack"};
  return {
      {"allocations", "The driver's allocations and releases of memory",
       Timed("What it is called",
             {{"gpu", "In gpus", "e.deviceId"},
              {"correlation", "The call's", "e.correlationId"},
              {"bytes", "Negative for a release", "iif(memoryOperationType, -bytes, bytes)"},
              {"address", "Where it lies. A block of virtual memory has a negative id instead"},
              MemoryField("memory", "Such as Device or Pinned", "e.memKind"),
              AllocatorField(),
              {stack.name, stack.description, "e.wlStack"}},
             "e.start", "e.wlEnd"),
       "CUDA_GPU_MEMORY_USAGE_EVENTS e"},
      {"tensors", "A framework's allocations and releases, which lie inside the driver's",
       Timed("What it is called",
             OfThread({gpu,
                       {"bytes", "Negative for a release", "iif(kind = 7, -value, value)"},
                       {"address", "Where it lies", "object"},
                       stack})),
       "WARPLINE_EVENTS e WHERE kind IN (6, 7)"},
      {"failed_allocations", "What the driver or a framework could not allocate",
       Timed("What it is called",
             {gpu,
              {"correlation", "The call's, if it has one", "e.link"},
              {"bytes", "What was asked for", "value"},
              MemoryField("memory", "Such as Device or Pinned", FromLabel("memKind")),
              AllocatorField(),
              stack,
              {"free_bytes", "Of the GPU, just afterwards", FromLabel("freeBytes")},
              {"own_bytes", "What the process then held", FromLabel("ownBytes")},
              {"others_bytes", "What other processes held", FromLabel("othersBytes")}}),
       "WARPLINE_EVENTS e WHERE kind = 28"},
      {"reservations", "Changes in what a process's pools or its framework hold of a GPU",
       Timed("What it is called",
             {gpu,
              AllocatorField(),
              {"bytes", "What is reserved from now on", "value"},
              {"tensor_bytes", "The part of a framework's that is in tensors",
               Format("iif({} = 'framework', object, NULL)", FromLabel("allocator"))}}),
       "WARPLINE_EVENTS e WHERE kind = 29"},
  };
}

std::vector<Relation> PagingViews() {
  return {
      {"migrations", "Moves of unified memory, with prefetches",
       Timed("With its direction",
             {FromTrack("gpu", "In gpus"),
              {"bytes", "Its size", "value"},
              {"address", "Of its first byte", "object"},
              {"cause", "prefetch, page fault, speculation, eviction or access counters",
               FromLabel("cause"), kText}}),
       "WARPLINE_EVENTS e WHERE kind = 30"},
      {"page_faults", "Faults on unified memory",
       Timed("GPU page fault or CPU page fault",
             {FromTrack("gpu", "In gpus; NULL for the CPU's"),
              {"faults", "How many, or for a GPU how many groups"},
              {"address", "The page's"}}),
       "(SELECT start, end, numberOfPageFaults AS faults, address, wlTrack, wlLabel\n"
       "  FROM CUDA_UM_GPU_PAGE_FAULT_EVENTS\n"
       "  UNION ALL\n"
       "  SELECT start, wlEnd, wlFaults, address, wlTrack, wlLabel\n"
       "  FROM CUDA_UM_CPU_PAGE_FAULT_EVENTS) e"},
  };
}

}  // namespace

std::vector<Relation> MemoryRelations() {
  std::vector<Relation> all = AllocationViews();
  for (Relation& one : PagingViews()) all.push_back(std::move(one));
  return all;
}

}  // namespace warpline::server::sqlite
