#include "agent/collector/opencl/memory.h"

#include "agent/collector/layers/handle_map.h"
#include "agent/collector/opencl/command.h"

namespace warpline::collector::opencl {

constinit Regions mappings;

namespace {

using wire::OpenClPlace;

struct MemoryObject {
  // It starts at the handle. A view, such as a sub-buffer, has no bytes and keeps `parent` alive.
  Region storage;
  cl_mem parent;
  // The program's and the views'. The driver's own count includes commands in flight.
  std::atomic<uint32_t> references = 1;
};

constinit HandleMap<MemoryObject*> memory_objects;
constinit Regions pointer_allocations;

void WriteMemory(const TracedCall& call, const Region& region, bool is_release) {
  if (!call.captured() || region.bytes == 0) return;
  const bool is_hosts = region.place == OpenClPlace::kPinned;
  Output().Write(wire::OpenClMemory{.place = region.place,
                                    .is_release = static_cast<uint8_t>(is_release),
                                    .time_ns = is_release ? call.start_ns() : MonotonicNs(),
                                    .address = KeyOf(region.start),
                                    .bytes = region.bytes,
                                    .device = is_hosts ? wire::kMaxLayerDevices : region.device,
                                    .correlation = call.correlation()});
}

void AddReference(cl_mem handle) {
  if (MemoryObject* object = memory_objects.Get(handle)) ++object->references;
}

void Remember(cl_mem handle, const Region& storage, cl_mem parent) {
  auto* object = New<MemoryObject>(storage, parent);
  if (object != nullptr && memory_objects.Put(handle, object)) return AddReference(parent);
  Delete(object);
  CountLoss(wire::kLossLayerMemory);
}

template <typename Create>
cl_mem CreateObject(const char* name, cl_context context, cl_int* result, Create create) {
  return TraceCreation(name, result, [&](const TracedCall& call, cl_int* out) {
    cl_mem handle = create(out);
    if (handle == nullptr) return handle;
    const auto get_info = next.clGetMemObjectInfo;
    auto* parent = Ask<cl_mem>(get_info, handle, CL_MEM_ASSOCIATED_MEMOBJECT);
    const Region storage = {
        .start = handle,
        .bytes = parent == nullptr ? Ask<size_t>(get_info, handle, CL_MEM_SIZE) : 0,
        .place = PlaceOfObject(handle),
        .device = FirstDeviceOf(context).number};
    Remember(handle, storage, parent);
    WriteMemory(call, storage, false);
    return handle;
  });
}

cl_mem CreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                    cl_int* result) {
  return CreateObject("clCreateBuffer", context, result, [&](cl_int* out) {
    return next.clCreateBuffer(context, flags, bytes, host, out);
  });
}

cl_mem CreateBufferWithProperties(cl_context context, const cl_mem_properties* properties,
                                  cl_mem_flags flags, size_t bytes, void* host, cl_int* result) {
  return CreateObject("clCreateBufferWithProperties", context, result, [&](cl_int* out) {
    return next.clCreateBufferWithProperties(context, properties, flags, bytes, host, out);
  });
}

cl_mem CreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                       const void* part, cl_int* result) {
  cl_mem handle = next.clCreateSubBuffer(parent, flags, type, part, result);
  if (handle != nullptr) Remember(handle, {.start = handle}, parent);
  return handle;
}

cl_mem CreateImage(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                   const cl_image_desc* shape, void* host, cl_int* result) {
  return CreateObject("clCreateImage", context, result, [&](cl_int* out) {
    return next.clCreateImage(context, flags, format, shape, host, out);
  });
}

cl_mem CreateImageWithProperties(cl_context context, const cl_mem_properties* properties,
                                 cl_mem_flags flags, const cl_image_format* format,
                                 const cl_image_desc* shape, void* host, cl_int* result) {
  return CreateObject("clCreateImageWithProperties", context, result, [&](cl_int* out) {
    return next.clCreateImageWithProperties(context, properties, flags, format, shape, host, out);
  });
}

cl_mem CreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                     size_t width, size_t height, size_t pitch, void* host, cl_int* result) {
  return CreateObject("clCreateImage2D", context, result, [&](cl_int* out) {
    return next.clCreateImage2D(context, flags, format, width, height, pitch, host, out);
  });
}

cl_mem CreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                     size_t width, size_t height, size_t depth, size_t row_pitch,
                     size_t slice_pitch, void* host, cl_int* result) {
  return CreateObject("clCreateImage3D", context, result, [&](cl_int* out) {
    return next.clCreateImage3D(context, flags, format, width, height, depth, row_pitch,
                                slice_pitch, host, out);
  });
}

cl_int RetainMemObject(cl_mem handle) {
  const cl_int result = next.clRetainMemObject(handle);
  if (result == CL_SUCCESS) AddReference(handle);
  return result;
}

// Returns the memory that goes with this reference, if any.
std::optional<Region> DropReference(cl_mem handle) {
  MemoryObject* object = memory_objects.Get(handle);
  if (object == nullptr || --object->references != 0) return std::nullopt;
  memory_objects.Take(handle);
  mappings.ForgetObject(handle);
  const std::optional<Region> freed =
      object->parent != nullptr ? DropReference(object->parent) : object->storage;
  Delete(object);
  return freed;
}

// C++ wrappers retain and release all the time, so only a call that frees memory is traced.
cl_int ReleaseMemObject(cl_mem handle) {
  const std::optional<Region> freed = DropReference(handle);
  if (!freed) return next.clReleaseMemObject(handle);
  const TracedCall call("clReleaseMemObject");
  WriteMemory(call, *freed, true);
  const cl_int result = next.clReleaseMemObject(handle);
  call.End(result);
  return result;
}

void* SvmAlloc(cl_context context, cl_svm_mem_flags flags, size_t bytes, cl_uint alignment) {
  const TracedCall call("clSVMAlloc");
  void* pointer = next.clSVMAlloc(context, flags, bytes, alignment);
  if (pointer != nullptr) {
    NoteAllocation(call, {pointer, bytes, OpenClPlace::kShared, FirstDeviceOf(context).number});
  }
  call.End(pointer != nullptr ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE);
  return pointer;
}

void SvmFree(cl_context context, void* pointer) {
  const TracedCall call("clSVMFree");
  NoteRelease(call, pointer);
  next.clSVMFree(context, pointer);
  call.End(CL_SUCCESS);
}

cl_int EnqueueSvmFree(cl_command_queue queue, cl_uint pointer_count, void** pointers,
                      void (*free)(cl_command_queue, cl_uint, void**, void*), void* data,
                      cl_uint count, const cl_event* waits, cl_event* event) {
  const Command command = {"clEnqueueSVMFree", queue, count, waits, event};
  const TracedCall call(command.name);
  // The program's own function frees with clSVMFree.
  for (cl_uint i = 0; free == nullptr && pointers != nullptr && i < pointer_count; ++i) {
    NoteRelease(call, pointers[i]);
  }
  const cl_int result =
      next.clEnqueueSVMFree(queue, pointer_count, pointers, free, data, count, waits, event);
  if (result == CL_SUCCESS && call.captured()) {
    const Accepted accepted(command, call, nullptr);
  }
  call.End(result);
  return result;
}

}  // namespace

OpenClPlace PlaceOfAddress(const void* address) {
  std::optional<Region> region = pointer_allocations.Holding(address);
  if (!region) region = mappings.Holding(address);
  return region ? region->place : OpenClPlace::kPageable;
}

uint64_t AllocatedBytesAt(const void* pointer) {
  const std::optional<Region> region = pointer_allocations.Holding(pointer);
  return region ? region->bytes : 0;
}

OpenClPlace PlaceOfObject(cl_mem object) {
  const auto get_info = next.clGetMemObjectInfo;
  if (Ask<cl_mem_object_type>(get_info, object, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
    return OpenClPlace::kImage;
  }
  const auto flags = Ask<cl_mem_flags>(get_info, object, CL_MEM_FLAGS);
  return (flags & CL_MEM_ALLOC_HOST_PTR) != 0 ? OpenClPlace::kPinned : OpenClPlace::kDevice;
}

void NoteAllocation(const TracedCall& call, const Region& region) {
  pointer_allocations.Add(region);
  WriteMemory(call, region, false);
}

void NoteRelease(const TracedCall& call, const void* pointer) {
  mappings.Take(pointer);
  if (const std::optional<Region> region = pointer_allocations.Take(pointer)) {
    WriteMemory(call, *region, true);
  }
}

void WrapMemory(cl_icd_dispatch* table) {
  table->clCreateBuffer = CreateBuffer;
  table->clCreateBufferWithProperties = CreateBufferWithProperties;
  table->clCreateSubBuffer = CreateSubBuffer;
  table->clCreateImage = CreateImage;
  table->clCreateImageWithProperties = CreateImageWithProperties;
  table->clCreateImage2D = CreateImage2D;
  table->clCreateImage3D = CreateImage3D;
  table->clRetainMemObject = RetainMemObject;
  table->clReleaseMemObject = ReleaseMemObject;
  table->clSVMAlloc = SvmAlloc;
  table->clSVMFree = SvmFree;
  table->clEnqueueSVMFree = EnqueueSvmFree;
}

}  // namespace warpline::collector::opencl
