// What all the clEnqueue… calls have in common.
#pragma once

#include <string_view>

#include "agent/collector/opencl/protocol.h"
#include "agent/collector/opencl/queues.h"
#include "common/clock.h"

namespace warpline::collector::opencl {

// The program's arguments.
struct Command {
  const char* name;
  cl_command_queue queue;
  cl_uint wait_count;
  const cl_event* wait_list;
  cl_event* event;
  cl_bool blocking = CL_FALSE;
};

// A command that the driver has taken.
class Accepted {
 public:
  // `own_event` is the layer's, which it asked for because the program did not.
  Accepted(const Command& command, const TracedCall& call, cl_event own_event)
      : command_(command), call_(call), own_event_(own_event) {}
  Accepted(const Accepted&) = delete;
  // Writes what it awaits and who awaits it.
  ~Accepted();

  // Null if the layer did not see the queue's creation.
  cl_device_id device() const { return queue_.device_handle; }

  // At most one of these is called.
  void IsKernel(std::string_view name, const wire::LaunchShape& shape);
  void IsTransfer(wire::OpenClOperation operation, wire::OpenClPlace source,
                  wire::OpenClPlace destination, uint64_t bytes);
  void IsMigration(wire::OpenClPlace device_side, cl_mem_migration_flags flags, uint64_t bytes);

 private:
  void Watch(wire::OpenClEnqueued record, std::string_view name);

  const Command& command_;
  const TracedCall& call_;
  cl_event own_event_;
  int64_t returned_ns_ = MonotonicNs();
  Queue queue_ = FindQueue(command_.queue);
};

// `enqueue` calls the driver with the place for an event. If the command is to be recorded,
// `describe` then tells an Accepted what it does.
template <typename Enqueue, typename Describe>
cl_int EnqueueWork(const Command& command, Enqueue enqueue, Describe describe) {
  const TracedCall call(command.name);
  if (!call.captured()) return enqueue(command.event);
  cl_event own_event = nullptr;
  const cl_int result = enqueue(command.event != nullptr ? command.event : &own_event);
  if (result == CL_SUCCESS) {
    Accepted accepted(command, call, own_event);
    describe(accepted);
  }
  call.End(result);
  return result;
}

// For a command that only orders others, or whose work is not recorded.
template <typename Enqueue>
cl_int EnqueueOrder(const Command& command, Enqueue enqueue) {
  const TracedCall call(command.name);
  const cl_int result = enqueue();
  if (result == CL_SUCCESS && call.captured()) {
    const Accepted accepted(command, call, nullptr);
  }
  call.End(result);
  return result;
}

void WriteSync(Output* output, const TracedCall& call, wire::SyncKind kind, uint32_t queue,
               cl_event event = nullptr);

}  // namespace warpline::collector::opencl
