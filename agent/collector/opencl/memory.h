// Allocations and releases, and what kind of memory an address lies in.
#pragma once

#include "agent/collector/opencl/dispatch.h"
#include "agent/collector/opencl/regions.h"

namespace warpline::collector::opencl {

// What is mapped now.
extern constinit Regions mappings;

wire::OpenClPlace PlaceOfAddress(const void* address);
// The size of the allocation that holds it, or 0.
uint64_t AllocatedBytesAt(const void* pointer);
// kPinned if the driver was asked to keep it in the host's memory.
wire::OpenClPlace PlaceOfObject(cl_mem object);

// Of a region with three sides.
inline uint64_t Volume(const size_t* region) { return region[0] * region[1] * region[2]; }
inline uint64_t ImageBytes(cl_mem image, const size_t* region) {
  return Ask<size_t>(next.clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE) * Volume(region);
}

// For memory that the program holds by a pointer. A release is noted before the
// driver can give the address to another thread.
void NoteAllocation(const TracedCall& call, const Region& region);
void NoteRelease(const TracedCall& call, const void* pointer);

}  // namespace warpline::collector::opencl
