// Launches, and the slow calls that come before them: contexts and builds.

#include <algorithm>
#include <array>

#include "agent/collector/layers/handle_map.h"
#include "agent/collector/layers/vector.h"
#include "agent/collector/opencl/command.h"

namespace warpline::collector::opencl {
namespace {

using ContextCallback = void (*)(const char*, const void*, size_t, void*);
using BuildCallback = void (*)(cl_program, void*);

uint32_t Saturated(uint64_t value) { return std::min<uint64_t>(value, UINT32_MAX); }

// What its launches on one device have in common, so that they ask the driver nothing.
struct KernelFacts {
  cl_device_id device = nullptr;
  std::array<size_t, 3> required_group{};
  // With that of the arguments.
  uint32_t local_bytes = 0;
  uint32_t private_bytes = 0;
  size_t name_bytes = 0;
  // Empty if it does not fit.
  std::array<char, 208> name{};
};

// An entry goes whenever it might become wrong, and the next launch makes another.
constinit HandleMap<KernelFacts> known_kernels;

KernelFacts FindKernel(cl_kernel kernel, cl_device_id device) {
  KernelFacts facts = known_kernels.Get(kernel);
  if (facts.name_bytes != 0 && facts.device == device) return facts;
  const auto get_info = next.clGetKernelWorkGroupInfo;
  facts = {
      .device = device,
      .required_group =
          Ask<std::array<size_t, 3>>(get_info, kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
      .local_bytes = Saturated(Ask<cl_ulong>(get_info, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE)),
      .private_bytes =
          Saturated(Ask<cl_ulong>(get_info, kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE))};
  next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, nullptr, &facts.name_bytes);
  if (facts.name_bytes <= facts.name.size()) {
    facts.name = Ask<decltype(facts.name)>(next.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  }
  known_kernels.Put(kernel, facts);
  return facts;
}

// If the driver chooses the work-group's size, the block is 0 and the grid counts work-items.
wire::LaunchShape ShapeOfLaunch(const KernelFacts& facts, cl_uint dimensions, const size_t* global,
                                const size_t* local) {
  std::array<size_t, 3> group = {1, 1, 1};
  std::array<size_t, 3> items = {1, 1, 1};
  dimensions = std::min<cl_uint>(dimensions, items.size());
  std::copy_n(global, dimensions, items.begin());
  if (local != nullptr) {
    std::copy_n(local, dimensions, group.begin());
  } else {
    group = facts.required_group;
  }
  wire::LaunchShape shape = {.static_shared_bytes = facts.local_bytes,
                             .local_bytes_per_thread = facts.private_bytes};
  for (size_t axis = 0; axis < items.size(); ++axis) {
    const size_t each = std::max<size_t>(group[axis], 1);
    shape.grid[axis] = Saturated(items[axis] / each + (items[axis] % each != 0 ? 1 : 0));
    shape.block[axis] = Saturated(group[axis]);
  }
  return shape;
}

void DescribeLaunch(Accepted* accepted, cl_kernel kernel, cl_uint dimensions, const size_t* global,
                    const size_t* local) {
  const KernelFacts facts = FindKernel(kernel, accepted->device());
  std::string_view name = BoundedText(facts.name.data(), facts.name.size());
  Vector<char> long_name;
  if (facts.name_bytes > facts.name.size() && long_name.Reserve(facts.name_bytes) &&
      next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, facts.name_bytes, long_name.data(),
                           nullptr) == CL_SUCCESS) {
    name = BoundedText(long_name.data(), std::min(facts.name_bytes, wire::kMaxTextBytes));
  }
  accepted->IsKernel(name.empty() ? "[OpenCL kernel]" : name,
                     ShapeOfLaunch(facts, dimensions, global, local));
}

cl_int SetKernelArg(cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
  // An argument in local memory has only a size.
  if (value == nullptr) known_kernels.Take(kernel);
  return next.clSetKernelArg(kernel, index, bytes, value);
}

cl_int ReleaseKernel(cl_kernel kernel) {
  known_kernels.Take(kernel);
  return next.clReleaseKernel(kernel);
}

cl_int EnqueueNdRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                            const size_t* offset, const size_t* global, const size_t* local,
                            cl_uint count, const cl_event* waits, cl_event* event) {
  return EnqueueWork(
      {"clEnqueueNDRangeKernel", queue, count, waits, event},
      [&](cl_event* out) {
        return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
                                           waits, out);
      },
      [&](Accepted& accepted) {
        // Since OpenCL 2.1 a launch without work-items is allowed, and acts as a marker.
        if (global == nullptr || std::count(global, global + dimensions, 0) != 0) return;
        DescribeLaunch(&accepted, kernel, dimensions, global, local);
      });
}

cl_int EnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event* waits,
                   cl_event* event) {
  return EnqueueWork(
      {"clEnqueueTask", queue, count, waits, event},
      [&](cl_event* out) { return next.clEnqueueTask(queue, kernel, count, waits, out); },
      [&](Accepted& accepted) {
        const size_t one = 1;
        DescribeLaunch(&accepted, kernel, 1, &one, &one);
      });
}

cl_int EnqueueNativeKernel(cl_command_queue queue, void (*function)(void*), void* arguments,
                           size_t bytes, cl_uint object_count, const cl_mem* objects,
                           const void** places, cl_uint count, const cl_event* waits,
                           cl_event* event) {
  return EnqueueWork(
      {"clEnqueueNativeKernel", queue, count, waits, event},
      [&](cl_event* out) {
        return next.clEnqueueNativeKernel(queue, function, arguments, bytes, object_count, objects,
                                          places, count, waits, out);
      },
      [](Accepted& accepted) {
        accepted.IsKernel("[OpenCL native kernel]", {.grid = {1, 1, 1}, .block = {1, 1, 1}});
      });
}

cl_context CreateContext(const cl_context_properties* properties, cl_uint count,
                         const cl_device_id* devices, ContextCallback notify, void* data,
                         cl_int* result) {
  return TraceCreation("clCreateContext", result, [&](const TracedCall&, cl_int* out) {
    return next.clCreateContext(properties, count, devices, notify, data, out);
  });
}

cl_context CreateContextFromType(const cl_context_properties* properties, cl_device_type type,
                                 ContextCallback notify, void* data, cl_int* result) {
  return TraceCreation("clCreateContextFromType", result, [&](const TracedCall&, cl_int* out) {
    return next.clCreateContextFromType(properties, type, notify, data, out);
  });
}

cl_int BuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                    const char* options, BuildCallback notify, void* data) {
  const TracedCall call("clBuildProgram");
  const cl_int result = next.clBuildProgram(program, count, devices, options, notify, data);
  call.End(result);
  return result;
}

cl_int CompileProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, cl_uint header_count, const cl_program* headers,
                      const char** header_names, BuildCallback notify, void* data) {
  const TracedCall call("clCompileProgram");
  const cl_int result = next.clCompileProgram(program, count, devices, options, header_count,
                                              headers, header_names, notify, data);
  call.End(result);
  return result;
}

cl_program LinkProgram(cl_context context, cl_uint count, const cl_device_id* devices,
                       const char* options, cl_uint input_count, const cl_program* inputs,
                       BuildCallback notify, void* data, cl_int* result) {
  return TraceCreation("clLinkProgram", result, [&](const TracedCall&, cl_int* out) {
    return next.clLinkProgram(context, count, devices, options, input_count, inputs, notify, data,
                              out);
  });
}

}  // namespace

void WrapKernels(cl_icd_dispatch* table) {
  table->clSetKernelArg = SetKernelArg;
  table->clReleaseKernel = ReleaseKernel;
  table->clEnqueueNDRangeKernel = EnqueueNdRangeKernel;
  table->clEnqueueTask = EnqueueTask;
  table->clEnqueueNativeKernel = EnqueueNativeKernel;
  table->clCreateContext = CreateContext;
  table->clCreateContextFromType = CreateContextFromType;
  table->clBuildProgram = BuildProgram;
  table->clCompileProgram = CompileProgram;
  table->clLinkProgram = LinkProgram;
}

}  // namespace warpline::collector::opencl
