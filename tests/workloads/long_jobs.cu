// Jobs to attach to, which check their results at every step. tests/support/gpu_jobs.py has the
// requests that they answer.
// Run: long_jobs graph|launches|polled|threads
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call)                                                     \
  if (cudaError_t error = (call); error != cudaSuccess) {               \
    std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error)); \
    std::_Exit(1);                                                      \
  }

__global__ void count_in_graph(long* counter) { ++*counter; }
__global__ void count_alone(long* counter) { ++*counter; }

// Counts on a stream of its own, with a graph that it instantiates at once or with single launches.
class Counter {
 public:
  Counter(bool uses_graph, int kernels) : kernels_(kernels) {
    CHECK(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    CHECK(cudaMalloc(&counter_, sizeof *counter_));
    CHECK(cudaMemsetAsync(counter_, 0, sizeof *counter_, stream_));
    if (!uses_graph) return;
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal));
    for (int i = 0; i < kernels; ++i) count_in_graph<<<1, 1, 0, stream_>>>(counter_);
    CHECK(cudaStreamEndCapture(stream_, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&graph_, graph, 0));
  }

  void Step() {
    nvtxRangePushA("step");
    if (graph_ != nullptr) CHECK(cudaGraphLaunch(graph_, stream_));
    for (int i = 0; graph_ == nullptr && i < kernels_; ++i) {
      nvtxRangePushA("launch");
      count_alone<<<1, 1, 0, stream_>>>(counter_);
      nvtxRangePop();
    }
    long counted = 0;
    CHECK(cudaMemcpyAsync(&counted, counter_, sizeof counted, cudaMemcpyDeviceToHost, stream_));
    CHECK(cudaStreamSynchronize(stream_));
    nvtxRangePop();
    if (counted == (expected_ += kernels_)) return;
    std::fprintf(stderr, "counted %ld, not %ld\n", counted, expected_);
    std::_Exit(1);
  }

 private:
  int kernels_;
  long expected_ = 0;
  long* counter_ = nullptr;
  cudaStream_t stream_ = nullptr;
  cudaGraphExec_t graph_ = nullptr;
};

double MedianStepSeconds(Counter* counter, int steps) {
  std::vector<double> seconds(steps);
  for (double& one : seconds) {
    const auto start = std::chrono::steady_clock::now();
    counter->Step();
    one = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[steps / 2];
}

int main(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "graph";
  std::atomic<bool> ending = false;
  std::vector<std::thread> others;
  const auto also = [&](bool uses_graph, int kernels, int pause_us) {
    others.emplace_back([&ending, pause_us, counter = Counter(uses_graph, kernels)]() mutable {
      for (; !ending; usleep(pause_us)) counter.Step();
    });
  };
  if (name == "polled") also(false, 1, 5000);
  if (name == "threads") {
    also(true, 20, 200);
    also(false, 20, 200);
  }
  Counter counter(name != "launches", 100);
  counter.Step();
  std::cout << "ready" << std::endl;
  for (std::string request; std::getline(std::cin, request);) {
    if (request == "run") {
      for (pollfd input = {STDIN_FILENO, POLLIN}; poll(&input, 1, 1) == 0;) counter.Step();
    } else {
      std::cout << MedianStepSeconds(&counter, std::stoi(request)) << std::endl;
    }
  }
  ending = true;
  for (std::thread& thread : others) thread.join();
}
