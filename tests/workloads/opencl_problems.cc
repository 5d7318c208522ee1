// OpenCL programs with one known problem each, and their cures. Each runs its loop inside the NVTX
// range "work", and prints how long that took.
// Run: opencl_problems CASE (without one, it lists them)

#include <nvtx3/nvToolsExt.h>

#include <deque>

#include "common/clock.h"
#include "tests/workloads/opencl_host.h"

namespace opencl_host {
namespace {

using warpline::kMicrosecond;
using warpline::MonotonicNs;

constexpr size_t kBatchBytes = size_t{32} << 20;

cl_kernel Spin(Host* host, cl_mem values, int microseconds) {
  cl_kernel kernel = host->Kernel("spin", values);
  SetArgument(kernel, 1, 500 * microseconds);
  return kernel;
}

void KeepHostBusy(int64_t duration_ns) {
  const int64_t end_ns = MonotonicNs() + duration_ns;
  while (MonotonicNs() < end_ns) {
  }
}

// After three steps to warm up.
template <typename Step>
void Loop(int steps, const std::vector<cl_command_queue>& queues, Step step) {
  const auto run = [&](int count) {
    for (int i = 0; i < count; ++i) {
      step(i);
      for (cl_command_queue queue : queues) Check(clFlush(queue));
    }
    for (cl_command_queue queue : queues) Check(clFinish(queue));
  };
  run(3);
  const int64_t start_ns = MonotonicNs();
  nvtxRangePushA("work");
  run(steps);
  nvtxRangePop();
  std::cout << "steps=" << steps << " nanoseconds=" << MonotonicNs() - start_ns << '\n';
}

void Upload(cl_command_queue queue, cl_mem to, const void* from) {
  Check(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, kBatchBytes, from, 0, nullptr, nullptr));
}

void Download(cl_command_queue queue, cl_mem from, void* to) {
  Check(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, kBatchBytes, to, 0, nullptr, nullptr));
}

enum class Wait { kNone, kFinish, kEvent, kRead };

template <Wait kWait>
void PrepareAndLaunch() {
  Host host;
  cl_mem values = host.Buffer(4);
  cl_kernel spin = Spin(&host, values, 1000);
  Loop(200, {host.queue}, [&](int) {
    KeepHostBusy(500 * kMicrosecond);
    cl_event event = nullptr;
    Launch(host.queue, spin, nullptr, &event);
    if (kWait == Wait::kFinish) Check(clFinish(host.queue));
    if (kWait == Wait::kEvent) Check(clWaitForEvents(1, &event));
    if (kWait == Wait::kRead) ReadFirst(host.queue, values);
    Check(clReleaseEvent(event));
  });
}

// How much a program does of what any profiler must, each including those before it. The benchmark
// compares the layer with these.
enum class Timing { kNone, kQueue, kEvents, kTimes };

// Reads the times of the oldest events, as far as they have ended.
void RetireEnded(std::deque<cl_event>* events) {
  for (; !events->empty(); events->pop_front()) {
    cl_int status = CL_COMPLETE;
    Check(clGetEventInfo(events->front(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                         nullptr));
    if (status != CL_COMPLETE) return;
    for (const cl_profiling_info moment :
         {CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END}) {
      cl_ulong time_ns = 0;
      Check(clGetEventProfilingInfo(events->front(), moment, sizeof time_ns, &time_ns, nullptr));
    }
    Check(clReleaseEvent(events->front()));
  }
}

// Without rounds, each step ends with a wait.
template <int kSteps, int kLaunches, int kRounds, Timing kTiming = Timing::kNone>
void Launches() {
  Host host;
  cl_command_queue queue =
      kTiming == Timing::kNone ? host.queue : host.Queue(CL_QUEUE_PROFILING_ENABLE);
  cl_kernel spin = Spin(&host, host.Buffer(4), 0);
  SetArgument(spin, 1, kRounds);
  constexpr bool kWaits = kRounds == 0;
  std::deque<cl_event> events;
  Loop(kSteps, kWaits ? std::vector<cl_command_queue>() : std::vector{queue}, [&](int step) {
    for (int i = 0; i < kLaunches; ++i) {
      cl_event event = nullptr;
      Launch(queue, spin, nullptr, kTiming >= Timing::kEvents ? &event : nullptr);
      if (kTiming == Timing::kEvents) Check(clReleaseEvent(event));
      if (kTiming == Timing::kTimes) events.push_back(event);
    }
    if (kWaits || (kTiming == Timing::kTimes && step == kSteps - 1)) Check(clFinish(queue));
    RetireEnded(&events);
  });
}

template <Timing kTiming>
constexpr auto kTinyKernels = Launches<200, 100, 200, kTiming>;
template <Timing kTiming>
constexpr auto kFinishEachLaunch = Launches<5000, 1, 0, kTiming>;

// The upload outlasts the kernel only if it is pageable.
template <bool kPinned>
void UploadAndLaunch() {
  Host host;
  const std::vector<char> pageable(kBatchBytes);
  const void* batch = kPinned ? host.Pinned(kBatchBytes) : pageable.data();
  cl_mem values = host.Buffer(kBatchBytes);
  cl_kernel spin = Spin(&host, values, 1500);
  Loop(50, {host.queue}, [&](int) {
    Upload(host.queue, values, batch);
    Launch(host.queue, spin);
  });
}

template <int kQueues, int kKernelMicroseconds, bool kCopies = true>
void RoundTrips() {
  Host host;
  struct Slot {
    cl_command_queue queue;
    cl_mem values;
    cl_kernel spin;
    void* batch;
  };
  std::vector<Slot> slots;
  std::vector<cl_command_queue> queues;
  for (int i = 0; i < kQueues; ++i) {
    cl_mem values = host.Buffer(kBatchBytes);
    slots.push_back({queues.emplace_back(host.Queue()), values,
                     Spin(&host, values, kKernelMicroseconds), host.Pinned(kBatchBytes)});
  }
  // The kernels take turns, as they would if each filled the device.
  cl_event last = nullptr;
  Loop(50, queues, [&](int step) {
    const Slot& slot = slots[step % kQueues];
    if (kCopies) Upload(slot.queue, slot.values, slot.batch);
    cl_event awaited = last;
    Launch(slot.queue, slot.spin, awaited, &last);
    if (awaited != nullptr) Check(clReleaseEvent(awaited));
    if (kCopies) Download(slot.queue, slot.values, slot.batch);
  });
}

template <bool kReuses>
void Scratch() {
  Host host;
  std::vector<char> start(kBatchBytes / 4);
  cl_mem kept = host.Buffer(start.size());
  cl_kernel spin = Spin(&host, kept, 200);
  Loop(100, {host.queue}, [&](int) {
    cl_mem scratch = kReuses ? kept
                             : Make(clCreateBuffer, host.context, CL_MEM_COPY_HOST_PTR,
                                    start.size(), start.data());
    SetArgument(spin, 0, scratch);
    Launch(host.queue, spin);
    if (!kReuses) Check(clReleaseMemObject(scratch));
  });
}

}  // namespace
}  // namespace opencl_host

int main(int argc, char** argv) {
  namespace cases = opencl_host;
  using cases::Timing;
  using enum cases::Wait;
  return cases::RunCase({{"finish_each_step", cases::PrepareAndLaunch<kFinish>},
                         {"wait_each_step", cases::PrepareAndLaunch<kEvent>},
                         {"read_each_step", cases::PrepareAndLaunch<kRead>},
                         {"no_wait", cases::PrepareAndLaunch<kNone>},
                         {"tiny_kernels", cases::kTinyKernels<Timing::kNone>},
                         {"tiny_kernels_queue", cases::kTinyKernels<Timing::kQueue>},
                         {"tiny_kernels_events", cases::kTinyKernels<Timing::kEvents>},
                         {"tiny_kernels_times", cases::kTinyKernels<Timing::kTimes>},
                         {"fused_kernels", cases::Launches<200, 1, 20'000>},
                         {"finish_each_launch", cases::kFinishEachLaunch<Timing::kNone>},
                         {"finish_each_launch_queue", cases::kFinishEachLaunch<Timing::kQueue>},
                         {"finish_each_launch_events", cases::kFinishEachLaunch<Timing::kEvents>},
                         {"finish_each_launch_times", cases::kFinishEachLaunch<Timing::kTimes>},
                         {"pageable", cases::UploadAndLaunch<false>},
                         {"pinned", cases::UploadAndLaunch<true>},
                         {"round_trips", cases::RoundTrips<1, 100>},
                         {"resident", cases::RoundTrips<1, 100, false>},
                         {"one_queue", cases::RoundTrips<1, 3000>},
                         {"three_queues", cases::RoundTrips<3, 3000>},
                         {"buffer_in_loop", cases::Scratch<false>},
                         {"reuse_buffer", cases::Scratch<true>}},
                        argc, argv);
}
