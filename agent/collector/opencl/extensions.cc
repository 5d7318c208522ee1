// Functions that a program asks a driver for by name, and then calls past the loader: Intel's
// unified shared memory, which SYCL uses, and a few of Khronos's.

#include <array>
#include <cstring>

#include "agent/collector/opencl/command.h"
#include "agent/collector/opencl/memory.h"
#include "agent/collector/thread_state.h"

namespace warpline::collector::opencl {
namespace {

using enum wire::OpenClOperation;
using enum wire::OpenClPlace;

// Makes entry points for a wrapper whose first parameter is the driver's function.
template <auto kWrapper>
class Trampolines;

template <typename Result, typename... Arguments,
          Result (*kWrapper)(Result (*)(Arguments...), Arguments...)>
class Trampolines<kWrapper> {
 public:
  // Each driver has its own. A fifth's function is returned as it is.
  static void* For(void* function) {
    const std::array entries = {Enter<0>, Enter<1>, Enter<2>, Enter<3>};
    for (size_t i = 0; i < entries.size(); ++i) {
      void* known = nullptr;
      if (functions[i].compare_exchange_strong(known, function) || known == function) {
        return reinterpret_cast<void*>(entries[i]);
      }
    }
    return function;
  }

 private:
  template <size_t kIndex>
  static Result Enter(Arguments... arguments) {
    return kWrapper(reinterpret_cast<Result (*)(Arguments...)>(functions[kIndex].load()),
                    arguments...);
  }

  static inline std::array<std::atomic<void*>, 4> functions{};
};

// Null `device` means any of the context's.
template <typename Allocate>
void* AllocateUsm(const char* name, wire::OpenClPlace place, cl_context context,
                  cl_device_id device, size_t bytes, cl_int* result, Allocate allocate) {
  return TraceCreation(name, result, [&](const TracedCall& call, cl_int* out) {
    void* pointer = allocate(out);
    if (pointer == nullptr) return pointer;
    const Device owner = device != nullptr ? FindDevice(device) : FirstDeviceOf(context);
    NoteAllocation(call, {pointer, bytes, place, owner.number});
    return pointer;
  });
}

void* HostMemAlloc(clHostMemAllocINTEL_fn allocate, cl_context context,
                   const cl_mem_properties_intel* properties, size_t bytes, cl_uint alignment,
                   cl_int* result) {
  return AllocateUsm(
      "clHostMemAllocINTEL", kPinned, context, nullptr, bytes, result,
      [&](cl_int* out) { return allocate(context, properties, bytes, alignment, out); });
}

void* DeviceMemAlloc(clDeviceMemAllocINTEL_fn allocate, cl_context context, cl_device_id device,
                     const cl_mem_properties_intel* properties, size_t bytes, cl_uint alignment,
                     cl_int* result) {
  return AllocateUsm(
      "clDeviceMemAllocINTEL", kDevice, context, device, bytes, result,
      [&](cl_int* out) { return allocate(context, device, properties, bytes, alignment, out); });
}

void* SharedMemAlloc(clSharedMemAllocINTEL_fn allocate, cl_context context, cl_device_id device,
                     const cl_mem_properties_intel* properties, size_t bytes, cl_uint alignment,
                     cl_int* result) {
  return AllocateUsm(
      "clSharedMemAllocINTEL", kShared, context, device, bytes, result,
      [&](cl_int* out) { return allocate(context, device, properties, bytes, alignment, out); });
}

cl_int FreeUsm(const char* name, clMemFreeINTEL_fn release, cl_context context, void* pointer) {
  const TracedCall call(name);
  NoteRelease(call, pointer);
  const cl_int result = release(context, pointer);
  call.End(result);
  return result;
}

cl_int MemFree(clMemFreeINTEL_fn release, cl_context context, void* pointer) {
  return FreeUsm("clMemFreeINTEL", release, context, pointer);
}

cl_int MemBlockingFree(clMemBlockingFreeINTEL_fn release, cl_context context, void* pointer) {
  return FreeUsm("clMemBlockingFreeINTEL", release, context, pointer);
}

cl_int EnqueueMemcpy(clEnqueueMemcpyINTEL_fn enqueue, cl_command_queue queue, cl_bool blocking,
                     void* to, const void* from, size_t bytes, cl_uint count, const cl_event* waits,
                     cl_event* event) {
  return EnqueueWork(
      {"clEnqueueMemcpyINTEL", queue, count, waits, event, blocking},
      [&](cl_event* out) { return enqueue(queue, blocking, to, from, bytes, count, waits, out); },
      [&](Accepted& accepted) {
        accepted.IsTransfer(kCopy, PlaceOfAddress(from), PlaceOfAddress(to), bytes);
      });
}

cl_int EnqueueMemFill(clEnqueueMemFillINTEL_fn enqueue, cl_command_queue queue, void* to,
                      const void* pattern, size_t pattern_bytes, size_t bytes, cl_uint count,
                      const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueMemFillINTEL", queue, count, waits, event},
      [&](cl_event* out) {
        return enqueue(queue, to, pattern, pattern_bytes, bytes, count, waits, out);
      },
      [&](Accepted& accepted) { accepted.IsTransfer(kFill, kHost, PlaceOfAddress(to), bytes); });
}

cl_int EnqueueMemset(clEnqueueMemsetINTEL_fn enqueue, cl_command_queue queue, void* to,
                     cl_int value, size_t bytes, cl_uint count, const cl_event* waits,
                     cl_event* event) {
  return EnqueueWork(
      {"clEnqueueMemsetINTEL", queue, count, waits, event},
      [&](cl_event* out) { return enqueue(queue, to, value, bytes, count, waits, out); },
      [&](Accepted& accepted) { accepted.IsTransfer(kFill, kHost, PlaceOfAddress(to), bytes); });
}

cl_int EnqueueMigrateMem(clEnqueueMigrateMemINTEL_fn enqueue, cl_command_queue queue,
                         const void* pointer, size_t bytes, cl_mem_migration_flags flags,
                         cl_uint count, const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueMigrateMemINTEL", queue, count, waits, event},
      [&](cl_event* out) { return enqueue(queue, pointer, bytes, flags, count, waits, out); },
      [&](Accepted& accepted) { accepted.IsMigration(kShared, flags, bytes); });
}

// The extension is provisional, and newer headers hide its types.
using CommandBufferEnqueuer = cl_int (*)(cl_uint, cl_command_queue*, void*, cl_uint,
                                         const cl_event*, cl_event*);

// No event stands for the commands inside, so the report can only say that they are missing.
cl_int EnqueueCommandBuffer(CommandBufferEnqueuer enqueue, cl_uint queue_count,
                            cl_command_queue* queues, void* buffer, cl_uint count,
                            const cl_event* waits, cl_event* event) {
  static std::atomic<bool> noted;
  const TracedCall call("clEnqueueCommandBufferKHR");
  const cl_int result = enqueue(queue_count, queues, buffer, count, waits, event);
  call.End(result);
  if (result == CL_SUCCESS && call.captured() && !noted.exchange(true)) {
    WriteNote("The program ran OpenCL command buffers, whose kernels and copies are not recorded.");
  }
  return result;
}

struct WrappedExtension {
  const char* name;
  void* (*wrap)(void* function);
};

constexpr auto kWrappedExtensions = std::to_array<WrappedExtension>({
    {"clCreateCommandQueueWithPropertiesKHR", Trampolines<CreateQueueWith>::For},
    {"clEnqueueCommandBufferKHR", Trampolines<EnqueueCommandBuffer>::For},
    {"clHostMemAllocINTEL", Trampolines<HostMemAlloc>::For},
    {"clDeviceMemAllocINTEL", Trampolines<DeviceMemAlloc>::For},
    {"clSharedMemAllocINTEL", Trampolines<SharedMemAlloc>::For},
    {"clMemFreeINTEL", Trampolines<MemFree>::For},
    {"clMemBlockingFreeINTEL", Trampolines<MemBlockingFree>::For},
    {"clEnqueueMemcpyINTEL", Trampolines<EnqueueMemcpy>::For},
    {"clEnqueueMemFillINTEL", Trampolines<EnqueueMemFill>::For},
    {"clEnqueueMemsetINTEL", Trampolines<EnqueueMemset>::For},
    {"clEnqueueMigrateMemINTEL", Trampolines<EnqueueMigrateMem>::For},
});

void* WrapExtension(const char* name, void* function) {
  if (function == nullptr || name == nullptr) return function;
  for (const WrappedExtension& extension : kWrappedExtensions) {
    if (std::strcmp(name, extension.name) == 0) return extension.wrap(function);
  }
  return function;
}

}  // namespace

void WrapExtensions(cl_icd_dispatch* table) {
  table->clGetExtensionFunctionAddress = [](const char* name) {
    return WrapExtension(name, next.clGetExtensionFunctionAddress(name));
  };
  table->clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return WrapExtension(name, next.clGetExtensionFunctionAddressForPlatform(platform, name));
  };
}

}  // namespace warpline::collector::opencl
