// Programs that use OpenCL in every way that the layer must record or survive. Each prints what it
// saw, which must be the same with and without the layer.
// Run: opencl_cases CASE (without one, it lists them)

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <numeric>
#include <thread>

#include "tests/workloads/opencl_host.h"

namespace opencl_host {
namespace {

constexpr size_t kValues = 1024;
constexpr size_t kBytes = kValues * sizeof(int);

int Checksum(const std::vector<int>& values) {
  return std::accumulate(values.begin(), values.end(), 0, [](int sum, int value) {
    return (sum * 31 + (value & 0xFFFF)) % 1'000'003;
  });
}

void PrintBuffer(cl_command_queue queue, cl_mem buffer) {
  std::vector<int> values(kValues);
  Check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, kBytes, values.data(), 0, nullptr, nullptr));
  std::cout << "checksum " << Checksum(values) << '\n';
}

void Kernels() {
  Host host;
  std::vector<int> values(kValues);
  std::iota(values.begin(), values.end(), 0);
  cl_mem buffer = Make(clCreateBuffer, host.context, CL_MEM_COPY_HOST_PTR, kBytes, values.data());
  cl_kernel add = host.Kernel("add_one", buffer);
  cl_kernel mirror = host.Kernel("mirror", buffer);
  const size_t group = 64;
  const std::array<size_t, 2> plane = {64, 16};
  const std::array<size_t, 2> tile = {8, 4};
  for (int i = 0; i < 100; ++i) {
    Check(
        clEnqueueNDRangeKernel(host.queue, add, 1, nullptr, &kValues, &group, 0, nullptr, nullptr));
  }
  for (const size_t tile_bytes : {1024, 1024, 4096}) {
    Check(clSetKernelArg(mirror, 1, tile_bytes, nullptr));
    Check(clEnqueueNDRangeKernel(host.queue, mirror, 2, nullptr, plane.data(), tile.data(), 0,
                                 nullptr, nullptr));
  }
  Check(
      clEnqueueNDRangeKernel(host.queue, add, 1, nullptr, &kValues, nullptr, 0, nullptr, nullptr));
  Check(clEnqueueTask(host.queue, add, 0, nullptr, nullptr));
  Check(clFinish(host.queue));
  PrintBuffer(host.queue, buffer);
}

// Each kernel is released before the next is made, which may then get its handle.
void PassingKernels() {
  Host host;
  cl_mem buffer = host.Buffer(kBytes);
  for (int round = 0; round < 20; ++round) {
    cl_kernel kernel = host.Kernel(round % 2 == 0 ? "add_one" : "spin", buffer);
    if (round % 2 != 0) SetArgument(kernel, 1, 1);
    Launch(host.queue, kernel);
    Check(clFinish(host.queue));
    Check(clReleaseKernel(kernel));
  }
  // As long as those of SYCL's templates.
  const std::string name(230, 'k');
  const std::string text = "kernel void " + name + "() {}";
  const char* source = text.c_str();
  cl_program program = Make(clCreateProgramWithSource, host.context, 1, &source, nullptr);
  Check(clBuildProgram(program, 1, &host.device, "", nullptr, nullptr));
  Launch(host.queue, Make(clCreateKernel, program, name.c_str()));
  PrintBuffer(host.queue, buffer);
}

// Each command has a size of its own.
void Buffers() {
  const Host host;
  cl_command_queue queue = host.queue;
  cl_mem first = host.Buffer(kBytes);
  cl_mem second = host.Buffer(2 * kBytes);
  cl_mem staging = host.Buffer(3 * kBytes, CL_MEM_ALLOC_HOST_PTR);
  std::vector<int> plain(kValues, 3);
  const int seven = 7;
  Check(clEnqueueFillBuffer(queue, second, &seven, sizeof seven, 0, 800, 0, nullptr, nullptr));
  Check(clEnqueueWriteBuffer(queue, first, CL_FALSE, 0, 100, plain.data(), 0, nullptr, nullptr));
  Check(clEnqueueCopyBuffer(queue, second, first, 0, 1000, 200, 0, nullptr, nullptr));
  const std::array<size_t, 3> origin{};
  const std::array<size_t, 3> box = {20, 5, 3};
  Check(clEnqueueReadBufferRect(queue, second, CL_TRUE, origin.data(), origin.data(), box.data(), 0,
                                0, 0, 0, plain.data(), 0, nullptr, nullptr));

  auto* pinned = static_cast<char*>(Make(clEnqueueMapBuffer, queue, staging, CL_TRUE, CL_MAP_WRITE,
                                         0, 1000, 0, nullptr, nullptr));
  Check(clEnqueueReadBuffer(queue, second, CL_TRUE, 0, 400, pinned + 16, 0, nullptr, nullptr));
  Check(clEnqueueUnmapMemObject(queue, staging, pinned, 0, nullptr, nullptr));
  Check(clEnqueueCopyBuffer(queue, staging, first, 0, 2000, 500, 0, nullptr, nullptr));
  void* seen =
      Make(clEnqueueMapBuffer, queue, first, CL_TRUE, CL_MAP_READ, 0, 600, 0, nullptr, nullptr);
  Check(clEnqueueUnmapMemObject(queue, first, seen, 0, nullptr, nullptr));
  Check(clEnqueueMigrateMemObjects(queue, 1, &second, 0, 0, nullptr, nullptr));
  PrintBuffer(queue, first);

  // Only the last reference frees, and a sub-buffer holds one.
  const cl_buffer_region part = {0, 256};
  cl_mem view = Make(clCreateSubBuffer, first, 0, CL_BUFFER_CREATE_TYPE_REGION, &part);
  Check(clRetainMemObject(second));
  for (cl_mem object : {first, second, staging, second, view}) Check(clReleaseMemObject(object));
}

void Images() {
  const Host host;
  const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  const cl_image_desc shape = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 32, .image_height = 32};
  cl_mem image = Make(clCreateImage, host.context, CL_MEM_READ_WRITE, &format, &shape, nullptr);
  cl_mem buffer = host.Buffer(kBytes);
  const std::array<size_t, 3> origin{};
  const auto rows = [](size_t count) { return std::array<size_t, 3>{32, count, 1}; };
  const std::array<cl_uint, 4> color = {1, 2, 3, 4};
  std::vector<int> pixels(kValues, 9);
  Check(clEnqueueFillImage(host.queue, image, color.data(), origin.data(), rows(32).data(), 0,
                           nullptr, nullptr));
  Check(clEnqueueWriteImage(host.queue, image, CL_TRUE, origin.data(), rows(2).data(), 0, 0,
                            pixels.data(), 0, nullptr, nullptr));
  Check(clEnqueueCopyImageToBuffer(host.queue, image, buffer, origin.data(), rows(3).data(), 0, 0,
                                   nullptr, nullptr));
  Check(clEnqueueReadImage(host.queue, image, CL_TRUE, origin.data(), rows(4).data(), 0, 0,
                           pixels.data(), 0, nullptr, nullptr));
  std::cout << "checksum " << Checksum(pixels) << '\n';
}

void SharedMemory() {
  const Host host;
  void* shared = clSVMAlloc(host.context, CL_MEM_READ_WRITE, kBytes, 0);
  std::vector<int> values(kValues, 5);
  const int seven = 7;
  Check(clEnqueueSVMMemFill(host.queue, shared, &seven, sizeof seven, kBytes, 0, nullptr, nullptr));
  Check(clEnqueueSVMMemcpy(host.queue, CL_FALSE, shared, values.data(), 100, 0, nullptr, nullptr));
  Check(clEnqueueSVMMap(host.queue, CL_TRUE, CL_MAP_WRITE, shared, 200, 0, nullptr, nullptr));
  static_cast<int*>(shared)[1] = 11;
  Check(clEnqueueSVMUnmap(host.queue, shared, 0, nullptr, nullptr));
  Check(clEnqueueSVMMemcpy(host.queue, CL_TRUE, values.data(), shared, 300, 0, nullptr, nullptr));
  clSVMFree(host.context, shared);
  std::cout << "checksum " << Checksum(values) << '\n';
}

void UnifiedMemory() {
  const Host host;
  const auto allocate = host.Extension<clDeviceMemAllocINTEL_fn>("clDeviceMemAllocINTEL");
  if (allocate == nullptr) return;
  void* device = Make(allocate, host.context, host.device, nullptr, kBytes, 0);
  auto* pinned =
      static_cast<int*>(Make(host.Extension<clHostMemAllocINTEL_fn>("clHostMemAllocINTEL"),
                             host.context, nullptr, 2 * kBytes, 0));
  const int seven = 7;
  Check(host.Extension<clEnqueueMemFillINTEL_fn>("clEnqueueMemFillINTEL")(
      host.queue, device, &seven, sizeof seven, kBytes, 0, nullptr, nullptr));
  Check(host.Extension<clEnqueueMemcpyINTEL_fn>("clEnqueueMemcpyINTEL")(
      host.queue, CL_TRUE, pinned + 1, device, 100, 0, nullptr, nullptr));
  std::cout << "value " << pinned[1] << '\n';
  Check(host.Extension<clMemFreeINTEL_fn>("clMemFreeINTEL")(host.context, device));
}

// Drivers differ on whether a list that was given empty has no bytes, or those of its closing zero.
void PrintProfiling(cl_command_queue queue, cl_mem buffer, bool given_empty_list = false) {
  cl_command_queue_properties bits = 0;
  Check(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, nullptr));
  std::array<cl_queue_properties, 8> list{};
  size_t bytes = 0;
  const cl_int listed =
      clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list.data(), &bytes);
  if (given_empty_list && bytes == sizeof list[0]) bytes = 0;
  std::cout << "bits " << bits << ", list " << listed << ' ' << bytes << ' ' << list[0] << ' '
            << list[1];
  cl_event event = nullptr;
  Check(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 4, 0, nullptr, &event));
  Check(clWaitForEvents(1, &event));
  // The event outlives its queue.
  Check(clReleaseCommandQueue(queue));
  cl_ulong time = 0;
  std::cout << ", times "
            << clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr)
            << '\n';
  Check(clReleaseEvent(event));
}

// All through which a program could notice the layer.
void Introspection() {
  const Host host;
  cl_mem buffer = host.Buffer(kBytes);
  const auto with = [&](const cl_queue_properties* list) {
    return Make(clCreateCommandQueueWithProperties, host.context, host.device, list);
  };
  PrintProfiling(host.Queue(), buffer);
  PrintProfiling(host.Queue(CL_QUEUE_PROFILING_ENABLE), buffer);
  PrintProfiling(with(nullptr), buffer);
  for (const std::array<cl_queue_properties, 3>& list :
       {std::array<cl_queue_properties, 3>{},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE}}) {
    PrintProfiling(with(list.data()), buffer, list[0] == 0);
  }

  cl_event gate = Make(clCreateUserEvent, host.context);
  cl_event event = nullptr;
  Check(clEnqueueCopyBuffer(host.queue, buffer, buffer, 0, 4, 4, 1, &gate, &event));
  cl_uint references = 0;
  Check(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, nullptr));
  std::cout << "references " << references << '\n';
  Check(clSetUserEventStatus(gate, CL_COMPLETE));
  Check(clFinish(host.queue));

  cl_int refused = CL_SUCCESS;
  clCreateCommandQueue(host.context, host.device, 1 << 20, &refused);
  std::cout << "errors " << refused;
  clCreateBuffer(host.context, 0, 0, nullptr, &refused);
  std::cout << ' ' << refused << ' '
            << clEnqueueCopyBuffer(host.queue, buffer, buffer, 0, kBytes, 4, 0, nullptr, nullptr)
            << ' ' << clEnqueueCopyBuffer(host.queue, buffer, buffer, 0, 4, 4, 1, nullptr, nullptr)
            << ' '
            << clEnqueueNDRangeKernel(nullptr, nullptr, 1, nullptr, &kValues, nullptr, 0, nullptr,
                                      nullptr)
            << ' ' << clWaitForEvents(0, nullptr) << ' ' << clFinish(nullptr) << ' '
            << clReleaseMemObject(nullptr) << '\n';
}

// Two queues take turns, and the first launch of a third is overtaken if the driver can.
void Events() {
  Host host;
  cl_mem buffer = host.Buffer(kBytes);
  cl_kernel add = host.Kernel("add_one", buffer);
  const std::array queues = {host.queue, host.Queue()};
  cl_event last = nullptr;
  for (size_t i = 0; i < 20; ++i) {
    cl_event awaited = last;
    Launch(queues[i % 2], add, awaited, &last);
    Check(clFlush(queues[i % 2]));
    if (awaited != nullptr) Check(clReleaseEvent(awaited));
  }
  Check(clWaitForEvents(1, &last));

  cl_command_queue any_order = host.Queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gate = Make(clCreateUserEvent, host.context);
  Launch(any_order, add, gate);
  Launch(any_order, host.Kernel("add_one", host.Buffer(kBytes)));
  Check(clFlush(any_order));
  usleep(30'000);
  Check(clSetUserEventStatus(gate, CL_COMPLETE));
  Check(clFinish(any_order));
  std::cout << "count " << ReadFirst(host.queue, buffer) << '\n';
}

void Threads() {
  Host host;
  std::array<int, 4> counts{};
  std::vector<std::thread> threads;
  for (int& count : counts) {
    cl_mem buffer = host.Buffer(kBytes);
    threads.emplace_back([&, buffer, add = host.Kernel("add_one", buffer), own = host.Queue()] {
      for (int i = 1; i <= 250; ++i) {
        Launch(own, add);
        if (i % 25 == 0) count = ReadFirst(own, buffer);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::cout << "count " << std::accumulate(counts.begin(), counts.end(), 0) << '\n';
}

// The driver's thread enqueues, and the program never waits in OpenCL.
void Callbacks() {
  static Host host;
  static cl_kernel add = host.Kernel("add_one", host.Buffer(kBytes));
  static std::atomic<int> ended;
  static void (*launch_next)() = [] {
    cl_event event = nullptr;
    Launch(host.queue, add, nullptr, &event);
    const auto on_end = [](cl_event own, cl_int, void*) {
      Check(clReleaseEvent(own));
      if (++ended < 10) launch_next();
    };
    Check(clSetEventCallback(event, CL_COMPLETE, on_end, nullptr));
    Check(clFlush(host.queue));
  };
  launch_next();
  while (ended < 10) usleep(1000);
  std::cout << "count " << ended << '\n';
}

// Five launches end, and three never begin.
void LeaveWork() {
  Host host;
  cl_kernel add = host.Kernel("add_one", host.Buffer(kBytes));
  for (int i = 0; i < 5; ++i) Launch(host.queue, add);
  Check(clFinish(host.queue));
  cl_event gate = Make(clCreateUserEvent, host.context);
  for (int i = 0; i < 3; ++i) Launch(host.queue, add, gate);
}

void Killed() {
  LeaveWork();
  raise(SIGKILL);
}

// A child forked before OpenCL starts may use it. One forked later only exits.
void Forks() {
  for (const auto child : {LeaveWork, +[] {}}) {
    if (fork() == 0) {
      child();
      std::exit(0);
    }
    int status = 0;
    wait(&status);
    std::cout << "status " << status << '\n';
    LeaveWork();
  }
}

// It never waits, so only the layer's thread sees its work end.
void Endless() {
  const Host host;
  cl_mem buffer = host.Buffer(kBytes);
  for (;; usleep(1000)) {
    Check(clEnqueueCopyBuffer(host.queue, buffer, buffer, 0, 4, 4, 0, nullptr, nullptr));
    Check(clFlush(host.queue));
  }
}

// Host and device take turns to sleep, which a busy machine changes little. It needs a CPU driver.
template <cl_bool kBlocking>
void SleepInTurn() {
  const Host host;
  cl_mem buffer = host.Buffer(kBytes);
  std::array<int, 10> values{};
  for (int& value : values) {
    usleep(40'000);
    const auto sleep = [](void*) { usleep(50'000); };
    Check(clEnqueueNativeKernel(host.queue, sleep, nullptr, 0, 0, nullptr, nullptr, 0, nullptr,
                                nullptr));
    Check(clEnqueueReadBuffer(host.queue, buffer, kBlocking, 0, sizeof value, &value, 0, nullptr,
                              nullptr));
  }
  Check(clFinish(host.queue));
}

}  // namespace
}  // namespace opencl_host

int main(int argc, char** argv) {
  namespace cases = opencl_host;
  return cases::RunCase({{"kernels", cases::Kernels},
                         {"passing_kernels", cases::PassingKernels},
                         {"buffers", cases::Buffers},
                         {"images", cases::Images},
                         {"shared_memory", cases::SharedMemory},
                         {"unified_memory", cases::UnifiedMemory},
                         {"introspection", cases::Introspection},
                         {"events", cases::Events},
                         {"threads", cases::Threads},
                         {"callbacks", cases::Callbacks},
                         {"leaves_work", cases::LeaveWork},
                         {"killed", cases::Killed},
                         {"forks", cases::Forks},
                         {"endless", cases::Endless},
                         {"blocking_reads", cases::SleepInTurn<CL_TRUE>},
                         {"queued_reads", cases::SleepInTurn<CL_FALSE>}},
                        argc, argv);
}
