// What the OpenCL workloads share. They run on the first GPU, or without one on the first device.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/opencl.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <vector>

namespace opencl_host {

inline void Check(cl_int result, int line = __builtin_LINE()) {
  if (result == CL_SUCCESS) return;
  std::cerr << "OpenCL error " << result << " in line " << line << '\n';
  std::_Exit(1);
}

// Calls a function whose last parameter takes its result.
template <typename Function, typename... Arguments>
auto Make(Function function, Arguments... arguments) {
  cl_int result = CL_SUCCESS;
  const auto made = function(arguments..., &result);
  Check(result);
  return made;
}

template <typename Value>
void SetArgument(cl_kernel kernel, cl_uint index, Value value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
  Check(clSetKernelArg(kernel, index, sizeof(Value), &value));
}

inline cl_device_id ChooseDevice() {
  std::array<cl_platform_id, 16> platforms{};
  Check(clGetPlatformIDs(platforms.size(), platforms.data(), nullptr));
  for (const cl_device_type type :
       std::array<cl_device_type, 2>{CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL}) {
    for (cl_platform_id platform : platforms) {
      cl_device_id device = nullptr;
      if (platform != nullptr &&
          clGetDeviceIDs(platform, type, 1, &device, nullptr) == CL_SUCCESS) {
        return device;
      }
    }
  }
  Check(CL_DEVICE_NOT_FOUND);
  return nullptr;
}

// Nothing is released unless a case does so, as in many programs.
class Host {
 public:
  // A round of `spin` takes about 2 ns, on a GPU as on a CPU.
  static constexpr const char* kSource = R"(
      kernel void add_one(global int* values) { values[get_global_id(0)] += 1; }
      kernel void mirror(global int* values, local int* tile) {
        size_t own = get_local_id(1) * get_local_size(0) + get_local_id(0);
        size_t at = get_global_id(1) * get_global_size(0) + get_global_id(0);
        tile[own] = values[at];
        barrier(CLK_LOCAL_MEM_FENCE);
        values[at] = tile[get_local_size(0) * get_local_size(1) - 1 - own];
      }
      kernel void spin(global float* values, int rounds) {
        float value = values[0];
        for (int i = 0; i < rounds; ++i) value = value * 0.5f + 1.0f;
        values[0] = value;
      })";

  cl_command_queue Queue(cl_command_queue_properties bits = 0) const {
    return Make(clCreateCommandQueue, context, device, bits);
  }

  // It holds zeroes.
  cl_mem Buffer(size_t bytes, cl_mem_flags flags = 0) const {
    std::vector<char> zeroes(bytes);
    return Make(clCreateBuffer, context, flags | CL_MEM_COPY_HOST_PTR, bytes, zeroes.data());
  }

  void* Pinned(size_t bytes) const {
    return Make(clEnqueueMapBuffer, queue, Buffer(bytes, CL_MEM_ALLOC_HOST_PTR), CL_TRUE,
                CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, 0, nullptr, nullptr);
  }

  // Null if the driver lacks it.
  template <typename Function>
  Function Extension(const char* name) const {
    cl_platform_id platform = nullptr;
    Check(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(void*), &platform, nullptr));
    return reinterpret_cast<Function>(clGetExtensionFunctionAddressForPlatform(platform, name));
  }

  // The first call builds the program.
  cl_kernel Kernel(const char* name, cl_mem values) {
    if (program_ == nullptr) {
      const char* source = kSource;
      program_ = Make(clCreateProgramWithSource, context, 1, &source, nullptr);
      Check(clBuildProgram(program_, 1, &device, "", nullptr, nullptr));
    }
    cl_kernel kernel = Make(clCreateKernel, program_, name);
    SetArgument(kernel, 0, values);
    return kernel;
  }

  cl_device_id device = ChooseDevice();
  cl_context context = Make(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  cl_command_queue queue = Queue();

 private:
  cl_program program_ = nullptr;
};

// One work-item, after `awaited` if there is one.
inline void Launch(cl_command_queue queue, cl_kernel kernel, cl_event awaited = nullptr,
                   cl_event* event = nullptr) {
  const size_t one = 1;
  Check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, awaited != nullptr ? 1 : 0,
                               awaited != nullptr ? &awaited : nullptr, event));
}

inline int ReadFirst(cl_command_queue queue, cl_mem buffer) {
  int value = 0;
  Check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, nullptr, nullptr));
  return value;
}

inline int RunCase(const std::map<std::string, void (*)()>& cases, int argc, char** argv) {
  const auto found = cases.find(argc == 2 ? argv[1] : "");
  if (found == cases.end()) {
    for (const auto& [name, run] : cases) std::cerr << name << '\n';
    return 2;
  }
  std::cout << std::unitbuf;
  found->second();
  return 0;
}

}  // namespace opencl_host
