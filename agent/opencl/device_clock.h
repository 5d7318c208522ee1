#pragma once

#include <cstdint>
#include <optional>

namespace warpline::agent {

// Puts an OpenCL device's times on the host's clock, from the commands alone. Drivers differ in
// their clocks, and NVIDIA's and PoCL have no clGetDeviceAndHostTimer. But a command is mostly
// queued within its call and has ended by the time that is seen, and each of these bounds the
// offset. The estimate moves only as far as they force it, and its rate is learnt over seconds.
class DeviceClock {
 public:
  struct Command {
    // On the host's clock.
    int64_t called_ns;
    int64_t returned_ns;
    int64_t seen_ns;
    // On the device's. Some drivers leave `queued_ns` at 0.
    uint64_t queued_ns;
    uint64_t start_ns;
    uint64_t end_ns;
  };

  // No earlier than the call. Nothing if the times make no sense.
  std::optional<int64_t> StartOf(const Command& command);

 private:
  // What to add to a device time, and by how much that may be wrong.
  struct Reading {
    int64_t device_ns;
    int64_t offset_ns;
    int64_t doubt_ns;
  };

  // Carries the offset to `device_ns` at the known rate. Returns the most that drift could add.
  int64_t CarryTo(int64_t device_ns);
  // Moves the offset into the bounds. It starts at the lower, which also prevails.
  void Confine(int64_t least_ns, int64_t most_ns);
  void HeedQueueing(const Command& command, int64_t surely_most_ns);
  void LearnRate(const Reading& reading);

  bool started_ = false;
  int64_t device_ns_ = 0;
  int64_t offset_ns_ = 0;
  // How much the offset grows in a nanosecond.
  double rate_ = 0;
  std::optional<Reading> anchor_;
};

}  // namespace warpline::agent
