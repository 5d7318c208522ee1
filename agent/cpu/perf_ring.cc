#include "agent/cpu/perf_ring.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

namespace warpline::agent {

Result<std::unique_ptr<PerfRing>> PerfRing::Map(UniqueFd event, int cpu, size_t bytes) {
  const size_t size = bytes + getpagesize();
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
  if (memory == MAP_FAILED) return ErrnoError("cannot map a buffer");
  return std::unique_ptr<PerfRing>(
      new PerfRing(std::move(event), cpu, {static_cast<char*>(memory), size}));
}

PerfRing::~PerfRing() { munmap(memory_.data(), memory_.size()); }

void PerfRing::Drain(std::vector<PerfRecord>* records) {
  auto* control = reinterpret_cast<perf_event_mmap_page*>(memory_.data());
  const uint64_t head = std::atomic_ref(control->data_head).load(std::memory_order_acquire);
  uint64_t tail = control->data_tail;
  if (tail == head) return;
  const std::string_view data(memory_.data() + control->data_offset, control->data_size);
  while (tail < head) {
    // Records are aligned to their header's size, so a header never wraps.
    const size_t start = tail % data.size();
    perf_event_header header{};
    std::memcpy(&header, data.data() + start, sizeof header);
    if (header.size < sizeof header) break;
    std::string_view bytes = data.substr(start, header.size);
    if (bytes.size() < header.size) {
      bytes = joined_.assign(bytes).append(data.substr(0, header.size - bytes.size()));
    }
    if (auto record = ParsePerfRecord(bytes, cpu_)) records->push_back(*std::move(record));
    tail += header.size;
  }
  std::atomic_ref(control->data_tail).store(head, std::memory_order_release);
}

}  // namespace warpline::agent
