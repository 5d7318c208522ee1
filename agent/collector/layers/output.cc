#include "agent/collector/layers/output.h"

#include <algorithm>
#include <bit>

#include "agent/collector/connection.h"
#include "agent/collector/guest.h"

namespace warpline::collector {
namespace {

// All that a forked child starts afresh.
struct Shared {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  BlockWriter writer;
  std::array<std::array<uint8_t, 16>, wire::kMaxLayerDevices> device_uuids{};
  uint32_t device_count = 0;
};

constinit Shared shared;
pthread_once_t fork_handler_once = PTHREAD_ONCE_INIT;
std::atomic<uint32_t> last_correlation;
std::atomic<uint32_t> last_queue;
constinit thread_local uint32_t cached_thread_id = 0;
// A signal handler that calls exit makes the layers write, whatever it has interrupted.
constinit thread_local bool has_output = false;

void StartAfresh() {
  shared = {};
  cached_thread_id = 0;
}

// A layer cannot enter a program that is already running, so an attached session is not its own.
wire::SharedMemory* LayerMemory() {
  pthread_once(&fork_handler_once, [] { pthread_atfork(nullptr, nullptr, StartAfresh); });
  wire::SharedMemory* memory = Connect();
  return memory != nullptr && !IsAttached(*memory) ? memory : nullptr;
}

}  // namespace

Output::Output() {
  wire::SharedMemory* memory = LayerMemory();
  if (memory == nullptr || has_output) return;
  has_output = true;
  pthread_mutex_lock(&shared.mutex);
  if (shared.writer.memory() != memory) shared.writer = BlockWriter(memory, 0);
  writer_ = &shared.writer;
}

Output::~Output() {
  if (writer_ == nullptr) return;
  pthread_mutex_unlock(&shared.mutex);
  has_output = false;
}

const wire::Options* LayerOptions() {
  const wire::SharedMemory* memory = LayerMemory();
  return memory != nullptr ? &memory->control.options : nullptr;
}

bool IsPastCapture(int64_t time_ns) {
  const wire::SharedMemory* memory = LayerMemory();
  return memory == nullptr || time_ns >= memory->control.stop_ns;
}

bool IsCaptured(int64_t time_ns) {
  const wire::SharedMemory* memory = LayerMemory();
  return memory != nullptr && time_ns >= memory->control.options.start_ns &&
         time_ns < memory->control.stop_ns;
}

size_t FreeSharedBytes() {
  const wire::SharedMemory* memory = LayerMemory();
  if (memory == nullptr) return 0;
  size_t blocks = 0;
  for (const auto& word : memory->control.claimed) {
    blocks += std::popcount(~word.load(std::memory_order_relaxed));
  }
  return blocks * wire::kBlockBytes;
}

void CountLoss(wire::Loss loss, uint64_t events) {
  if (wire::SharedMemory* memory = LayerMemory()) memory->control.losses[loss] += events;
}

uint32_t NewCorrelation() {
  const wire::SharedMemory* memory = Connect();
  const uint32_t past_cupti =
      memory != nullptr && memory->control.options.cuda ? uint32_t{1} << 31 : 0;
  return (last_correlation++ % INT32_MAX + 1) | past_cupti;
}

uint32_t DescribeDevice(wire::LayerDevice device, std::string_view name) {
  Output output;
  const auto* first = shared.device_uuids.data();
  device.device = std::find(first, first + shared.device_count, device.uuid) - first;
  if (device.device == shared.device_count && shared.device_count < wire::kMaxLayerDevices &&
      output.Write(device, name)) {
    shared.device_uuids[shared.device_count++] = device.uuid;
  }
  return device.device;
}

uint32_t DescribeQueue(uint32_t device, std::string_view title) {
  const uint32_t queue = ++last_queue;
  Output().Write(wire::LayerQueue{.queue = queue, .device = device}, title);
  return queue;
}

TracedCall::TracedCall(const char* name)
    : name_(name),
      correlation_(NewCorrelation()),
      start_ns_(MonotonicNs()),
      captured_(IsCaptured(start_ns_)) {}

int64_t TracedCall::End(int32_t result) const {
  const int64_t end_ns = MonotonicNs();
  if (!captured_) return end_ns;
  const wire::LayerCall call = {.thread = CachedThreadId(),
                                .start_ns = start_ns_,
                                .end_ns = end_ns,
                                .correlation = correlation_,
                                .result = result};
  Output().Write(call, name_);
  return end_ns;
}

uint32_t CachedThreadId() {
  if (cached_thread_id == 0) cached_thread_id = ThreadId();
  return cached_thread_id;
}

}  // namespace warpline::collector
