// A report with every kind of event of memory, at times that a test can name.
#pragma once

#include <map>
#include <tuple>

#include "common/report/memory_names.h"
#include "common/report/process_exit.h"
#include "tests/support/test_report.h"

namespace warpline {

// Thread 7 works in the range "step", from 100 to 900 ns. Thread 8 only releases a tensor.
class MemoryEventsReport : public TestReport {
 public:
  static constexpr uint64_t kManagedAddress = 0x7f0000000000;

  explicit MemoryEventsReport(int32_t pid = 7) : TestReport(TracedOrigin()) {
    v1::Gpu gpu;
    gpu.set_id(writer().NewGpuId());
    gpu.set_name("H100");
    gpu.set_uuid("GPU-a");
    writer().Put(gpu);
    AddProcess(pid);
    Add(TrackFor(v1::TRACK_KIND_NVTX, 7), Label(v1::SLICE_KIND_RANGE, "step"), 100, 900);
    Add(TrackFor(v1::TRACK_KIND_STREAM, 1), Kernel("touch"), 400, 500);
    AddDriverEvents();
    AddTensorEvents();
    AddPagingEvents();
  }

  // Later events are this process's.
  void AddProcess(int32_t pid) {
    v1::Process process;
    process.set_id(process_ = writer().NewProcessId());
    process.set_pid(pid);
    writer().Put(process);
  }

  // `slice` comes without its track and label.
  void Driver(v1::SliceKind kind, v1::MemoryKind memory, Slice slice,
              v1::Allocator allocator = v1::ALLOCATOR_DRIVER) {
    Put(TrackFor(v1::TRACK_KIND_MEMORY, 0), Described(kind, memory, allocator), slice);
  }
  void Exit(int64_t time_ns) {
    Add(TrackFor(v1::TRACK_KIND_MEMORY, 0),
        Label(v1::SLICE_KIND_MARK, std::string(kProcessExitName)), time_ns, time_ns);
  }
  void Tensor(v1::SliceKind kind, uint32_t thread, Slice slice) {
    Put(TrackFor(v1::TRACK_KIND_TENSORS, thread),
        Described(kind, v1::MEMORY_KIND_DEVICE, v1::ALLOCATOR_FRAMEWORK), slice);
  }
  void Paging(v1::SliceKind kind, Slice slice, v1::CopyDirection direction = {},
              v1::MigrationCause cause = {}) {
    v1::Label label;
    label.set_kind(kind);
    label.mutable_transfer()->set_direction(direction);
    label.mutable_transfer()->set_cause(cause);
    Put(TrackFor(v1::TRACK_KIND_PAGING, PagingRowOf(kind, direction, cause)), label, slice);
  }

 private:
  static v1::Origin TracedOrigin() {
    v1::Origin origin;
    origin.set_traced_memory(true);
    return origin;
  }

  static v1::Label Described(v1::SliceKind kind, v1::MemoryKind memory, v1::Allocator allocator) {
    v1::Label label;
    label.set_kind(kind);
    label.mutable_transfer()->set_destination(memory);
    label.mutable_transfer()->set_allocator(allocator);
    return label;
  }

  // `number` is the thread, the stream or the row.
  uint32_t TrackFor(v1::TrackKind kind, uint32_t number) {
    const auto [known, added] = tracks_.try_emplace({process_, kind, number});
    if (!added) return known->second;
    v1::Track track;
    track.set_id(known->second = writer().NewTrackId());
    track.set_kind(kind);
    track.set_process(process_);
    const bool of_stream = kind == v1::TRACK_KIND_STREAM || kind == v1::TRACK_KIND_PAGING;
    of_stream ? track.set_stream(number) : track.set_thread(number);
    if (of_stream || kind == v1::TRACK_KIND_MEMORY || kind == v1::TRACK_KIND_TENSORS) {
      track.set_gpu(0);
    }
    if (kind == v1::TRACK_KIND_PAGING && number == v1::PAGING_ROW_CPU_FAULTS) track.clear_gpu();
    writer().Put(track);
    return track.id();
  }

  void Put(uint32_t track, v1::Label label, Slice slice) {
    if (label.name() == 0) label.set_name(writer().InternString(MemoryEventName(label)));
    slice.track = track;
    slice.label = writer().InternLabel(label);
    writer().Add(slice);
  }

  void Call(const char* name, int64_t start_ns, uint64_t link, uint64_t result = 0) {
    writer().Add({start_ns, 10, link, result, 0, TrackFor(v1::TRACK_KIND_API, 7),
                  Label(v1::SLICE_KIND_API, name)});
  }

  void Backtrace(const char* function, int64_t time_ns, uint64_t link) {
    v1::Frame frame;
    frame.set_name(writer().InternString(function));
    writer().Add({time_ns, 0, link, 0, writer().InternStack(0, writer().InternFrame(frame)),
                  TrackFor(v1::TRACK_KIND_BACKTRACE, 7), Label(v1::SLICE_KIND_BACKTRACE, "")});
  }

  void AddDriverEvents() {
    constexpr v1::SliceKind kMade = v1::SLICE_KIND_ALLOCATION;
    Call("cudaMalloc", 10, 1);
    Backtrace("Load", 10, 1);
    Driver(kMade, v1::MEMORY_KIND_DEVICE, {15, 0, 1, 4000, 0x1000});
    Call("cudaMallocManaged", 30, 2);
    Driver(kMade, v1::MEMORY_KIND_MANAGED, {35, 0, 2, 16384, kManagedAddress});
    Driver(kMade, v1::MEMORY_KIND_PINNED, {50, 0, 0, 64, 0x9000});
    Driver(kMade, v1::MEMORY_KIND_DEVICE, {60, 0, 0, 300, 0x5000}, v1::ALLOCATOR_POOL);
    Driver(v1::SLICE_KIND_RESERVATION, v1::MEMORY_KIND_DEVICE, {60, 0, 0, 1024},
           v1::ALLOCATOR_POOL);
    Driver(v1::SLICE_KIND_RELEASE, v1::MEMORY_KIND_DEVICE, {70, 0, 0, 300, 0x5000},
           v1::ALLOCATOR_POOL);

    Call("cudaMalloc", 700, 3, 2);
    Backtrace("Grow", 700, 3);
    v1::Label failure =
        Described(v1::SLICE_KIND_FAILED_ALLOCATION, v1::MEMORY_KIND_DEVICE, v1::ALLOCATOR_DRIVER);
    v1::GpuOccupancy& occupancy = *failure.mutable_occupancy();
    occupancy.set_total_bytes(100'000);
    occupancy.set_free_bytes(0);
    occupancy.set_others_bytes(90'000);
    v1::GpuOccupancy::Holder& holder = *occupancy.add_holders();
    holder.set_pid(99);
    holder.set_name("hog");
    holder.set_bytes(90'000);
    Put(TrackFor(v1::TRACK_KIND_MEMORY, 0), failure, {705, 0, 3, 50'000});
  }

  // 500 bytes were in tensors before the report began.
  void AddTensorEvents() {
    Backtrace("forward", 200, 4);
    Tensor(v1::SLICE_KIND_ALLOCATION, 7, {200, 0, 4, 1000, 0x1200});
    Tensor(v1::SLICE_KIND_RESERVATION, 7, {200, 0, 0, 4000, 1500});
    Tensor(v1::SLICE_KIND_ALLOCATION, 7, {210, 0, 0, 200, 0x1600});
    Tensor(v1::SLICE_KIND_RELEASE, 8, {300, 0, 0, 1000, 0x1200});
    Backtrace("backward", 720, 5);
    Tensor(v1::SLICE_KIND_FAILED_ALLOCATION, 7, {720, 0, 5, 49'000});
  }

  void AddPagingEvents() {
    constexpr v1::SliceKind kMoved = v1::SLICE_KIND_MIGRATION;
    constexpr v1::CopyDirection kUp = v1::COPY_DIRECTION_HOST_TO_DEVICE;
    Paging(v1::SLICE_KIND_GPU_FAULT, {410, 60, 0, 3, kManagedAddress});
    Paging(kMoved, {420, 40, 0, 4096, kManagedAddress}, kUp, v1::MIGRATION_CAUSE_FAULT);
    Paging(kMoved, {430, 20, 0, 8192, kManagedAddress + 4096}, kUp,
           v1::MIGRATION_CAUSE_SPECULATION);
    Paging(v1::SLICE_KIND_CPU_FAULT, {950, 0, 0, 1, kManagedAddress});
    Paging(kMoved, {960, 24, 0, 4096, kManagedAddress}, v1::COPY_DIRECTION_DEVICE_TO_HOST,
           v1::MIGRATION_CAUSE_FAULT);
    Paging(kMoved, {990, 5, 0, 2048, kManagedAddress + 16384}, kUp, v1::MIGRATION_CAUSE_USER);
  }

  uint32_t process_ = 0;
  std::map<std::tuple<uint32_t, v1::TrackKind, uint32_t>, uint32_t> tracks_;
};

}  // namespace warpline
