// A simulated program that also leaves the events of `--trace memory`.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "common/text.h"
#include "server/analysis/diagnosis/diagnose.h"
#include "tests/support/simulated_program.h"

namespace warpline {

class SimulatedMemory : public SimulatedProgram {
 public:
  static constexpr uint64_t kKib = 1024;
  static constexpr uint64_t kMib = 1024 * kKib;
  static constexpr uint64_t kGib = 1024 * kMib;
  static constexpr uint64_t kGpuBytes = 80 * kGib;
  // Faults move this much at a time, and take this long for it.
  static constexpr uint64_t kPieceBytes = 256 * kKib;
  static constexpr int64_t kFaultNs = 60 * kMicrosecond;

  struct Block {
    uint64_t address = 0;
    uint64_t bytes = 0;
    v1::MemoryKind kind = v1::MEMORY_KIND_DEVICE;
    v1::Allocator allocator = v1::ALLOCATOR_DRIVER;
  };

  SimulatedMemory() : SimulatedProgram(GpuWithMemory()) {}

  Block Malloc(uint64_t bytes, v1::MemoryKind kind = v1::MEMORY_KIND_DEVICE,
               int64_t call_ns = kMicrosecond) {
    return Make({NewAddress(bytes), bytes, kind}, call_ns);
  }
  Block Tensor(uint64_t bytes) {
    return Make({NewAddress(bytes), bytes, v1::MEMORY_KIND_DEVICE, v1::ALLOCATOR_FRAMEWORK});
  }
  Block Make(const Block& block, int64_t call_ns = kMicrosecond) {
    if (block.allocator != v1::ALLOCATOR_FRAMEWORK) Allocate(call_ns);
    AddEvent(v1::SLICE_KIND_ALLOCATION, block);
    return block;
  }
  // It takes no call, so that it costs no time.
  void Release(const Block& block) { AddEvent(v1::SLICE_KIND_RELEASE, block); }
  void Fail(const Block& block, const v1::GpuOccupancy* occupancy = nullptr) {
    if (block.allocator != v1::ALLOCATOR_FRAMEWORK) Allocate(kMicrosecond);
    AddEvent(v1::SLICE_KIND_FAILED_ALLOCATION, block, occupancy);
  }
  void Reserve(v1::Allocator allocator, uint64_t bytes, uint64_t in_tensors = 0) {
    AddEvent(v1::SLICE_KIND_RESERVATION, {in_tensors, bytes, v1::MEMORY_KIND_DEVICE, allocator});
  }

  void Migrate(v1::CopyDirection direction, v1::MigrationCause cause, uint64_t address,
               uint64_t bytes, server::TimeWindow time) {
    v1::Label label;
    label.set_kind(v1::SLICE_KIND_MIGRATION);
    label.mutable_transfer()->set_direction(direction);
    label.mutable_transfer()->set_cause(cause);
    const bool to_host = direction == v1::COPY_DIRECTION_DEVICE_TO_HOST;
    AddPaging(to_host ? v1::PAGING_ROW_TO_HOST : v1::PAGING_ROW_TO_GPU, label, address, bytes,
              time);
  }
  void Fault(bool on_host, uint64_t address, server::TimeWindow time) {
    v1::Label label;
    label.set_kind(on_host ? v1::SLICE_KIND_CPU_FAULT : v1::SLICE_KIND_GPU_FAULT);
    AddPaging(on_host ? v1::PAGING_ROW_CPU_FAULTS : v1::PAGING_ROW_GPU_FAULTS, label, address, 1,
              time);
  }

  // The host takes the block from the GPU. The copy is only a third of each fault.
  void FaultOnHost(const Block& block) {
    for (uint64_t at = 0; at < block.bytes; at += kPieceBytes) {
      Fault(true, block.address + at, {now_ns(), now_ns()});
      Migrate(v1::COPY_DIRECTION_DEVICE_TO_HOST, v1::MIGRATION_CAUSE_FAULT, block.address + at,
              kPieceBytes, {now_ns() + kFaultNs / 3, now_ns() + 2 * kFaultNs / 3});
      Compute(kFaultNs);
    }
  }
  // A kernel takes it from the host, and works for `own_ns` besides.
  void FaultInKernel(const Block& block, int64_t own_ns) {
    const int64_t faults_ns = static_cast<int64_t>(block.bytes / kPieceBytes) * kFaultNs;
    Launch("touch", faults_ns + own_ns);
    int64_t at_ns = gpu_done_ns() - own_ns - faults_ns;
    for (uint64_t at = 0; at < block.bytes; at += kPieceBytes, at_ns += kFaultNs) {
      Fault(false, block.address + at, {at_ns, at_ns + kFaultNs});
      Migrate(v1::COPY_DIRECTION_HOST_TO_DEVICE, v1::MIGRATION_CAUSE_SPECULATION,
              block.address + at, kPieceBytes, {at_ns + kFaultNs / 3, at_ns + 2 * kFaultNs / 3});
    }
  }

  void Steps(int count, const std::function<void(int step)>& body) {
    for (int step = 0; step < count; ++step) InRange("step", [&] { body(step); });
  }
  // Each also runs a kernel, and waits for it.
  void WorkingSteps(int count, const std::function<void(int step)>& body) {
    Steps(count, [&](int step) {
      body(step);
      Launch("work", 5 * kMillisecond);
      Synchronize();
    });
  }
  v1::Diagnosis Diagnose() { return Must(server::DiagnoseTrace(Finish())); }

 private:
  static v1::Gpu GpuWithMemory() {
    v1::Gpu gpu;
    gpu.set_memory_bytes(kGpuBytes);
    return gpu;
  }

  uint64_t NewAddress(uint64_t bytes) {
    return std::exchange(next_address_, next_address_ + (bytes / (2 * kMib) + 1) * 2 * kMib);
  }

  uint32_t MemoryTrack(v1::TrackKind kind, v1::PagingRow row = v1::PAGING_ROW_UNSPECIFIED) {
    const auto [entry, added] = memory_tracks_.try_emplace({kind, row});
    if (!added) return entry->second;
    v1::Track track;
    track.set_id(entry->second = report().writer().NewTrackId());
    track.set_kind(kind);
    track.set_stream(row);
    if (kind == v1::TRACK_KIND_TENSORS) track.set_thread(1);
    if (row != v1::PAGING_ROW_CPU_FAULTS) track.set_gpu(0);
    report().writer().Put(track);
    return track.id();
  }

  void AddEvent(v1::SliceKind kind, const Block& block,
                const v1::GpuOccupancy* occupancy = nullptr) {
    const bool is_tensor = block.allocator == v1::ALLOCATOR_FRAMEWORK;
    const bool has_call = kind != v1::SLICE_KIND_RELEASE && kind != v1::SLICE_KIND_RESERVATION;
    v1::Label label;
    label.set_kind(kind);
    label.mutable_transfer()->set_destination(block.kind);
    label.mutable_transfer()->set_allocator(block.allocator);
    if (occupancy != nullptr) *label.mutable_occupancy() = *occupancy;
    report().writer().Add(
        {.start_ns = now_ns(),
         .link = has_call && !is_tensor ? link() : 0,
         .value = block.bytes,
         .object = block.address,
         .track = MemoryTrack(is_tensor ? v1::TRACK_KIND_TENSORS : v1::TRACK_KIND_MEMORY),
         .label = report().writer().InternLabel(label)});
    Compute(10);
  }

  void AddPaging(v1::PagingRow row, const v1::Label& label, uint64_t address, uint64_t value,
                 server::TimeWindow time) {
    report().writer().Add({.start_ns = time.start_ns,
                           .duration_ns = time.length_ns(),
                           .value = value,
                           .object = address,
                           .track = MemoryTrack(v1::TRACK_KIND_PAGING, row),
                           .label = report().writer().InternLabel(label)});
  }

  uint64_t next_address_ = kGib;
  std::map<std::pair<v1::TrackKind, v1::PagingRow>, uint32_t> memory_tracks_;
};

// With their alternatives.
inline std::string FindingIdsOf(const v1::Diagnosis& diagnosis) {
  std::vector<std::string> ids;
  for (const v1::Finding& finding : diagnosis.findings()) {
    ids.push_back(finding.id());
    for (const v1::Finding& other : finding.alternatives()) ids.push_back(other.id());
  }
  return Join(ids, " ");
}

}  // namespace warpline
