#include "agent/collector/memory/tensors.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "agent/collector/guest.h"
#include "agent/collector/layers/output.h"
#include "agent/collector/memory/import_slot.h"
#include "agent/collector/memory/protocol.h"
#include "agent/collector/stack_capture.h"
#include "agent/collector/thread_state.h"
#include "common/report/tensor_totals.h"

namespace warpline::collector::tensors {
namespace {

constexpr const char* kAllocatorLibrary = "libc10_cuda.so";
// The names spell out the parameters, so a PyTorch that changes those is left alone.
constexpr const char* kUsageSymbol = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
constexpr const char* kFailureSymbol = "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE";

// A c10::Device is a byte for its type and one for its index. The whole register is passed on.
using TorchDevice = uint64_t;
constexpr uint8_t kTorchCuda = 1;
constexpr size_t kTorchDevices = 128;

enum class Wish { kNever, kOnRequest, kAlways };
enum class Interception { kNoLibrary, kUnderWay, kInPlace, kImpossible };

// What the session has been told of one GPU. PyTorch's lock for that GPU guards it.
struct ToldOfDevice {
  uint32_t generation = 0;
  int64_t time_ns = 0;
  TensorTotals totals;
};

constinit ImportSlot usage_slot;
constinit ImportSlot failure_slot;
std::atomic<Interception> interception;
constinit std::array<ToldOfDevice, kTorchDevices> told_of_devices;

std::atomic<Wish> session_wish;
// A forked child has another, and the tensors that it frees are its parent's.
std::atomic<uint32_t> wish_generation;
// The program's own, which outlast a session.
std::atomic<int> open_requests;
std::atomic<bool> was_wanted;
std::atomic<bool> saw_tensor;

bool AreTensorsWanted() {
  const Wish wish = session_wish;
  return (wish == Wish::kAlways || (wish == Wish::kOnRequest && open_requests > 0)) &&
         wish_generation == session_generation;
}

void WriteTensor(wire::Tensor tensor, int64_t change, TorchDevice device) {
  if (!AreTensorsWanted() || capture_epoch % 2 == 0) return;
  tensor.device = static_cast<uint8_t>(device >> 8);
  if (static_cast<uint8_t>(device) != kTorchCuda || tensor.device >= kTorchDevices) return;
  const KeepErrno keep_errno;
  const ThreadScope thread;
  if (!thread) return;
  saw_tensor.store(true, std::memory_order_relaxed);

  ToldOfDevice told = told_of_devices[tensor.device];
  if (told.generation != thread->generation) told = {.generation = thread->generation};
  // Threads' events are put in order by their times alone.
  tensor.time_ns = told.time_ns = std::max(MonotonicNs(), told.time_ns + 1);
  tensor.restates_totals =
      told.totals.Advance(change, tensor.allocated_bytes, tensor.reserved_bytes) ? 1 : 0;
  if (tensor.step != wire::TensorStep::kRelease &&
      thread->writer.memory()->control.options.backtrace && WriteStack(thread.get(), false)) {
    tensor.correlation = NewCorrelation();
    thread->writer.Write(
        wire::Backtrace{.correlation = tensor.correlation, .time_ns = tensor.time_ns});
  }
  // After a drop, the next event's totals do not follow from what was told.
  if (thread->writer.Write(tensor)) told_of_devices[tensor.device] = told;
}

// These two hold nothing while the original runs, so its exceptions can pass through them.
void OnTensorUsage(void* address, int64_t change, size_t allocated, size_t reserved,
                   TorchDevice device) {
  const auto bytes = static_cast<uint64_t>(change);
  WriteTensor({.step = change < 0 ? wire::TensorStep::kRelease : wire::TensorStep::kAllocation,
               .address = reinterpret_cast<uintptr_t>(address),
               .bytes = change < 0 ? -bytes : bytes,
               .allocated_bytes = allocated,
               .reserved_bytes = reserved},
              change, device);
  const auto original = reinterpret_cast<decltype(&OnTensorUsage)>(usage_slot.original());
  original(address, change, allocated, reserved, device);
}

void OnTensorFailure(int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  WriteTensor({.step = wire::TensorStep::kFailure,
               .bytes = static_cast<uint64_t>(bytes),
               .allocated_bytes = allocated,
               .reserved_bytes = reserved},
              0, device);
  const auto original = reinterpret_cast<decltype(&OnTensorFailure)>(failure_slot.original());
  original(bytes, allocated, reserved, device);
}

void InterceptAllocator() {
  if (interception == Interception::kInPlace) {
    usage_slot.Mend();
    failure_slot.Mend();
  }
  if (interception != Interception::kNoLibrary) return;
  // Unlike a walk of the loaded libraries, this waits for one that is still being relocated.
  void* library = dlopen(kAllocatorLibrary, RTLD_LAZY | RTLD_NOLOAD);
  Interception expected = Interception::kNoLibrary;
  if (library != nullptr &&
      interception.compare_exchange_strong(expected, Interception::kUnderWay)) {
    const bool redirected =
        usage_slot.Redirect(library, kUsageSymbol, reinterpret_cast<void*>(OnTensorUsage));
    if (redirected) {
      failure_slot.Redirect(library, kFailureSymbol, reinterpret_cast<void*>(OnTensorFailure));
    }
    interception = redirected ? Interception::kInPlace : Interception::kImpossible;
  }
  // The program must not find our failures when it next asks the loader for its own.
  dlerror();
}

bool RequestTensors(bool on) {
  open_requests += on ? 1 : -1;
  const wire::SharedMemory* memory = Connect();
  if (memory == nullptr) return false;
  const wire::Options& options = memory->control.options;
  if (!options.tensors && !(options.memory && open_requests > 0)) return false;
  if (MonotonicNs() >= memory->control.stop_ns) return false;
  Poll();
  return interception != Interception::kImpossible;
}

}  // namespace

void Start(const wire::Options& options) {
  if (wish_generation != session_generation) {
    session_wish = Wish::kNever;
    was_wanted = saw_tensor = false;
    wish_generation = session_generation.load();
  }
  const Wish short_of_always = options.memory ? Wish::kOnRequest : Wish::kNever;
  session_wish = options.tensors ? Wish::kAlways : short_of_always;
  Poll();
}

void Poll() {
  if (!AreTensorsWanted()) return;
  was_wanted = true;
  InterceptAllocator();
}

void ExplainAbsence() {
  if (wish_generation != session_generation || !was_wanted.exchange(false)) return;
  if (interception == Interception::kNoLibrary) {
    WriteNote("A process that used CUDA has no tensors: it had not loaded PyTorch's %s.",
              kAllocatorLibrary);
  } else if (interception == Interception::kImpossible) {
    WriteNote(
        "Tensors were not recorded: this PyTorch's %s does not call "
        "c10::reportMemoryUsageToProfiler in the way that Warpline knows. Import a trace of "
        "torch.profiler with profile_memory=True instead.",
        kAllocatorLibrary);
  } else if (!saw_tensor) {
    WriteNote(
        "A process has no tensors: PyTorch's caching allocator was not used while they were "
        "traced. Its cudaMallocAsync backend and PYTORCH_NO_CUDA_MEMORY_CACHING bypass it.");
  } else if (interception == Interception::kInPlace && failure_slot.original() == nullptr) {
    WriteNote(
        "Failed tensor allocations were not recorded: this PyTorch's %s does not call "
        "c10::reportOutOfMemoryToProfiler in the way that Warpline knows.",
        kAllocatorLibrary);
  }
}

}  // namespace warpline::collector::tensors

// For `warpline.trace_tensors()`. A call with 1 asks for tensors until a matching call with 0, and
// requests add up. Returns 1 if they are now recorded, or will be once the CUDA capture is on.
extern "C" __attribute__((visibility("default"))) int WarplineTraceTensors(int on) {
  const warpline::collector::KeepErrno keep_errno;
  const warpline::collector::OwnWork own_work;
  return warpline::collector::tensors::RequestTensors(on != 0) ? 1 : 0;
}
