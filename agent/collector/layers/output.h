// How the layers write to the agent.
#pragma once

#include "agent/collector/block_writer.h"
#include "agent/collector/layers/protocol.h"

namespace warpline::collector {

// Borrows the layers' one writer, which other threads then wait for: never call a driver meanwhile.
// Without a session, or while the thread has another, it writes nothing.
class Output {
 public:
  Output();
  Output(const Output&) = delete;
  ~Output();

  template <typename Record>
  bool Write(const Record& record, std::string_view text = {}, std::string_view prefix = {}) {
    return writer_ != nullptr && writer_->Write(record, text, prefix);
  }

 private:
  BlockWriter* writer_ = nullptr;
};

// What the run that started the program asked for. Null without such a run.
const wire::Options* LayerOptions();
// Whether the capture's window holds this time, and whether it has closed by then.
bool IsCaptured(int64_t time_ns);
bool IsPastCapture(int64_t time_ns);

// How much of the shared memory no writer has claimed. What can be done without leaves some.
size_t FreeSharedBytes();

// These two may be called while an Output exists.
void CountLoss(wire::Loss loss, uint64_t events = 1);
// Never 0, and none that CUPTI gives in its first two billion.
uint32_t NewCorrelation();

// Returns the number that stands for it, the same for the same UUID. `device.device` is ignored.
uint32_t DescribeDevice(wire::LayerDevice device, std::string_view name);
// Returns a new queue's number.
uint32_t DescribeQueue(uint32_t device, std::string_view title);

// A call that the program is making.
class TracedCall {
 public:
  explicit TracedCall(const char* name);

  // Writes it, if it began in the capture's window, and returns its end.
  int64_t End(int32_t result) const;

  int64_t start_ns() const { return start_ns_; }
  uint32_t correlation() const { return correlation_; }
  bool captured() const { return captured_; }

 private:
  const char* name_;
  uint32_t correlation_;
  int64_t start_ns_;
  bool captured_;
};

// As ThreadId, without a system call each time.
uint32_t CachedThreadId();

}  // namespace warpline::collector
