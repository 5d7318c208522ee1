#pragma once

#include <pthread.h>

#include "agent/collector/block_writer.h"
#include "agent/collector/cupti_api.h"
#include "agent/collector/guest.h"

namespace warpline::collector {

// Turns CUPTI's activity records into the wire's. Any thread may call it.
class Translator {
 public:
  // Above every call id in CUDA 13, with room to grow.
  static constexpr uint32_t kCallIds = 1536;

  // Asks CUPTI for the name of every call.
  void Start(const CuptiApi* cupti, wire::SharedMemory* memory);
  // Nothing is written once this has returned, until the next Start.
  void Stop();
  void Translate(uint8_t* buffer, size_t bytes);
  // For a record that needs no translation, but must keep its order among all threads'.
  template <typename Record>
  void Write(const Record& record) {
    const Lock lock(&mutex_);
    if (started_) writer_.Write(record);
  }
  // Tells the agent how CUPTI's clock stands to the monotonic one.
  void SyncClocks();

  // A graph that has been traced goes on reporting its work after tracing is switched off. These
  // leave out that of the launches between two calls, which are given by correlation id.
  void Pause(uint32_t correlation);
  void Resume(uint32_t correlation);
  // Leaves out this call, all later ones and their work. Only the first cut counts.
  void Cut(uint32_t correlation);

  // Null for an id that CUPTI does not know.
  const char* CallName(CUpti_CallbackDomain domain, uint32_t id) const;
  bool IsTraced(CUpti_CallbackDomain domain, uint32_t id) const;

 private:
  struct CallInfo {
    const char* name;
    bool traced;
  };

  struct Gap {
    uint32_t first;
    uint32_t last;
  };

  static size_t CallIndex(CUpti_CallbackDomain domain, uint32_t id);
  wire::Clock ReadClocks() const;

  void TranslateRecord(const CUpti_Activity& record);
  void WriteCall(const CUpti_ActivityAPI& call);
  void WriteKernel(const KernelRecord& kernel);
  template <typename Record>
  void WriteCopy(const Record& copy);
  void WriteMemset(const MemsetRecord& memset);
  void WriteMemory(const MemoryRecord& memory);
  void WritePool(const PoolRecord& pool);
  void WritePaging(const PagingRecord& record);
  void WriteDevice(const DeviceRecord& device);

  // Whether the work belongs in the report. If it does but its times are invalid, it is counted.
  bool Admit(const wire::GpuWork& work);
  bool IsCut(uint32_t correlation) const;
  bool CheckTimes(uint64_t start, uint64_t end);
  // Sends the name unless its slot already holds it. False, and one event counted, if it cannot.
  bool SendName(std::string_view name, uint32_t* slot);

  const CuptiApi* cupti_ = nullptr;
  std::array<CallInfo, size_t{2} * kCallIds> calls_{};
  std::atomic<uint32_t> cut_{};

  // Guards what follows. It is never held across a call into CUPTI.
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  bool started_ = false;
  const wire::Control* control_ = nullptr;
  // What makes one of CUPTI's times monotonic, as of the latest buffer.
  int64_t clock_offset_ns_ = 0;
  BlockWriter writer_;
  // The latest pauses, in a ring. Records come too soon for older ones to matter.
  std::array<Gap, 64> gaps_{};
  size_t gap_count_ = 0;
  std::array<uint64_t, wire::kNameSlots> name_hashes_{};
};

}  // namespace warpline::collector
