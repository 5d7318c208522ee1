// Waits, and the commands that order others.

#include <cstring>

#include "agent/collector/opencl/command.h"
#include "agent/collector/opencl/pending.h"

namespace warpline::collector::opencl {
namespace {

cl_int Finish(cl_command_queue queue) {
  const TracedCall call("clFinish");
  const cl_int result = next.clFinish(queue);
  if (result == CL_SUCCESS && call.captured()) {
    const uint32_t number = FindQueue(queue).number;
    Output output;
    WriteSync(&output, call, wire::SyncKind::kStreamSync, number);
  }
  CollectEnded();
  call.End(result);
  return result;
}

cl_int WaitForEvents(cl_uint count, const cl_event* events) {
  const TracedCall call("clWaitForEvents");
  const cl_int result = next.clWaitForEvents(count, events);
  if (result == CL_SUCCESS && call.captured()) {
    Output output;
    for (cl_uint i = 0; i < count; ++i) {
      WriteSync(&output, call, wire::SyncKind::kEventSync, 0, events[i]);
    }
  }
  CollectEnded();
  call.End(result);
  return result;
}

cl_int Flush(cl_command_queue queue) {
  const TracedCall call("clFlush");
  const cl_int result = next.clFlush(queue);
  call.End(result);
  return result;
}

cl_int GetEventInfo(cl_event event, cl_event_info question, size_t room, void* value,
                    size_t* bytes) {
  const cl_int result = next.clGetEventInfo(event, question, room, value, bytes);
  // In this order the count is never too low, even if the layer lets go meanwhile.
  if (question == CL_EVENT_REFERENCE_COUNT && result == CL_SUCCESS && value != nullptr &&
      HoldsEvent(event)) {
    cl_uint references = 0;
    std::memcpy(&references, value, sizeof references);
    --references;
    std::memcpy(value, &references, sizeof references);
  }
  return result;
}

cl_int EnqueueMarker(cl_command_queue queue, cl_event* event) {
  return EnqueueOrder({"clEnqueueMarker", queue, 0, nullptr, event},
                      [&] { return next.clEnqueueMarker(queue, event); });
}

cl_int EnqueueBarrier(cl_command_queue queue) {
  return EnqueueOrder({"clEnqueueBarrier", queue}, [&] { return next.clEnqueueBarrier(queue); });
}

cl_int EnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event* waits) {
  return EnqueueOrder({"clEnqueueWaitForEvents", queue, count, waits},
                      [&] { return next.clEnqueueWaitForEvents(queue, count, waits); });
}

cl_int EnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* waits,
                                 cl_event* event) {
  return EnqueueOrder({"clEnqueueMarkerWithWaitList", queue, count, waits, event},
                      [&] { return next.clEnqueueMarkerWithWaitList(queue, count, waits, event); });
}

cl_int EnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* waits,
                                  cl_event* event) {
  return EnqueueOrder({"clEnqueueBarrierWithWaitList", queue, count, waits, event}, [&] {
    return next.clEnqueueBarrierWithWaitList(queue, count, waits, event);
  });
}

}  // namespace

void WrapWaits(cl_icd_dispatch* table) {
  table->clFinish = Finish;
  table->clWaitForEvents = WaitForEvents;
  table->clFlush = Flush;
  table->clGetEventInfo = GetEventInfo;
  table->clEnqueueMarker = EnqueueMarker;
  table->clEnqueueBarrier = EnqueueBarrier;
  table->clEnqueueWaitForEvents = EnqueueWaitForEvents;
  table->clEnqueueMarkerWithWaitList = EnqueueMarkerWithWaitList;
  table->clEnqueueBarrierWithWaitList = EnqueueBarrierWithWaitList;
}

}  // namespace warpline::collector::opencl
