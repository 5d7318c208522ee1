#include "agent/collector/opencl/command.h"

#include "agent/collector/layers/handle_map.h"
#include "agent/collector/opencl/pending.h"

namespace warpline::collector::opencl {

Accepted::~Accepted() {
  if (own_event_ != nullptr) next.clReleaseEvent(own_event_);
  const bool blocking = command_.blocking != CL_FALSE;
  if (command_.wait_count != 0 || command_.event != nullptr || blocking) {
    using enum wire::SyncKind;
    Output output;
    for (cl_uint i = 0; command_.wait_list != nullptr && i < command_.wait_count; ++i) {
      WriteSync(&output, call_, kStreamWait, queue_.number, command_.wait_list[i]);
    }
    if (command_.event != nullptr) {
      WriteSync(&output, call_, kEventRecord, queue_.number, *command_.event);
    }
    if (blocking) WriteSync(&output, call_, kStreamSync, queue_.number);
  }
  if (blocking) CollectEnded();
}

void Accepted::IsKernel(std::string_view name, const wire::LaunchShape& shape) {
  Watch({.shape = shape, .operation = wire::OpenClOperation::kKernel}, name);
}

void Accepted::IsTransfer(wire::OpenClOperation operation, wire::OpenClPlace source,
                          wire::OpenClPlace destination, uint64_t bytes) {
  const auto seen = [&](wire::OpenClPlace place) {
    const bool is_moot = place == wire::OpenClPlace::kPageable && queue_.device.shares_host_memory;
    return is_moot ? wire::OpenClPlace::kHost : place;
  };
  Watch({.bytes = bytes,
         .operation = operation,
         .source = seen(source),
         .destination = seen(destination)},
        {});
}

void Accepted::IsMigration(wire::OpenClPlace device_side, cl_mem_migration_flags flags,
                           uint64_t bytes) {
  if ((flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) != 0) return;
  const bool to_host = (flags & CL_MIGRATE_MEM_OBJECT_HOST) != 0;
  const wire::OpenClPlace host = wire::OpenClPlace::kHost;
  IsTransfer(wire::OpenClOperation::kMigration, to_host ? device_side : host,
             to_host ? host : device_side, bytes);
}

void Accepted::Watch(wire::OpenClEnqueued record, std::string_view name) {
  record.correlation = call_.correlation();
  record.queue = queue_.number;
  record.device = queue_.device.number;
  record.called_ns = call_.start_ns();
  record.returned_ns = returned_ns_;
  if (!Output().Write(record, name)) return;

  const bool is_programs = command_.event != nullptr;
  cl_event event = is_programs ? *command_.event : own_event_;
  if (event != nullptr && WatchEvent(event, is_programs, queue_, record.correlation)) {
    own_event_ = nullptr;
    return;
  }
  using enum wire::OpenClOutcome;
  Output().Write(wire::OpenClWork{.correlation = record.correlation,
                                  .outcome = event != nullptr ? kTooMany : kUntimed});
}

void WriteSync(Output* output, const TracedCall& call, wire::SyncKind kind, uint32_t queue,
               cl_event event) {
  output->Write(wire::OpenClSync{.kind = kind,
                                 .time_ns = call.start_ns(),
                                 .event = KeyOf(event),
                                 .queue = queue,
                                 .thread = CachedThreadId(),
                                 .correlation = call.correlation()});
}

}  // namespace warpline::collector::opencl
