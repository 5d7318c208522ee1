#include "agent/collector/opencl/queues.h"

#include <array>
#include <cstdio>
#include <cstring>
#include <utility>

#include "agent/collector/layers/handle_map.h"
#include "common/clock.h"

namespace warpline::collector::opencl {
namespace {

// Pairs and a closing zero. There is room for more properties than any driver knows.
using PropertyList = std::array<cl_queue_properties, 33>;

// An entry stays until its handle is given out again: a released queue lives on in its events.
constinit HandleMap<Queue> known_queues;
std::atomic<uint32_t> queues_created;

cl_command_queue Enrol(cl_command_queue handle, cl_device_id device, Addition addition) {
  if (handle == nullptr) return nullptr;
  const auto bits =
      Ask<cl_command_queue_properties>(next.clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES);
  Queue queue = {.device = FindDevice(device),
                 .device_handle = device,
                 .in_order = (bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
                 .addition = addition};
  std::array<char, 64> title{};
  std::snprintf(title.data(), title.size(), "%s queue %u",
                queue.in_order ? "Command" : "Out-of-order", ++queues_created);
  queue.number = DescribeQueue(queue.device.number, title.data());
  known_queues.Put(handle, queue);
  return handle;
}

bool NeedsProfilingAdded(cl_command_queue_properties bits) {
  return (bits & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) == 0 &&
         !IsPastCapture(MonotonicNs());
}

// The place of CL_QUEUE_PROPERTIES, or else of the closing zero.
size_t PlaceOfBits(const PropertyList& list) {
  size_t place = 0;
  while (place + 1 < list.size() && list[place] != 0 && list[place] != CL_QUEUE_PROPERTIES) {
    place += 2;
  }
  return place;
}

// `list` is zeroed, and gets `properties` with profiling on unless nothing is to be added.
Addition AddProfiling(const cl_queue_properties* properties, PropertyList* list) {
  for (size_t i = 0; properties != nullptr && properties[i] != 0; i += 2) {
    if (i + 4 >= list->size()) return Addition::kNothing;
    (*list)[i] = properties[i];
    (*list)[i + 1] = properties[i + 1];
  }
  cl_queue_properties* pair = &(*list)[PlaceOfBits(*list)];
  if (!NeedsProfilingAdded(pair[1])) return Addition::kNothing;
  pair[1] |= CL_QUEUE_PROFILING_ENABLE;
  if (std::exchange(pair[0], CL_QUEUE_PROPERTIES) != 0) return Addition::kBit;
  return properties != nullptr ? Addition::kPair : Addition::kList;
}

// If the driver refuses a queue with profiling, the program gets the answer to its own request.
cl_command_queue CreateCommandQueue(cl_context context, cl_device_id device,
                                    cl_command_queue_properties bits, cl_int* result) {
  if (NeedsProfilingAdded(bits)) {
    auto* queue =
        next.clCreateCommandQueue(context, device, bits | CL_QUEUE_PROFILING_ENABLE, result);
    if (queue != nullptr) return Enrol(queue, device, Addition::kBit);
  }
  return Enrol(next.clCreateCommandQueue(context, device, bits, result), device,
               Addition::kNothing);
}

cl_command_queue CreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                  const cl_queue_properties* properties,
                                                  cl_int* result) {
  return CreateQueueWith(next.clCreateCommandQueueWithProperties, context, device, properties,
                         result);
}

cl_int GetOriginalProperties(cl_command_queue queue, Addition addition, size_t room, void* value,
                             size_t* bytes_out) {
  PropertyList list{};
  size_t bytes = 0;
  const cl_int result = next.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list,
                                                   list.data(), &bytes);
  if (result != CL_SUCCESS) return result;
  const size_t place = PlaceOfBits(list);
  if (addition == Addition::kList) {
    bytes = 0;
  } else if (addition == Addition::kPair && list[place] != 0) {
    list[place] = 0;
    bytes = (place + 1) * sizeof list[0];
  } else if (place + 1 < list.size()) {
    list[place + 1] &= ~cl_queue_properties{CL_QUEUE_PROFILING_ENABLE};
  }
  if (value != nullptr && room < bytes) return CL_INVALID_VALUE;
  if (value != nullptr) std::memcpy(value, list.data(), bytes);
  if (bytes_out != nullptr) *bytes_out = bytes;
  return CL_SUCCESS;
}

void HideProfilingBit(void* value) {
  if (value == nullptr) return;
  cl_command_queue_properties bits = 0;
  std::memcpy(&bits, value, sizeof bits);
  bits &= ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE};
  std::memcpy(value, &bits, sizeof bits);
}

cl_int GetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info question, size_t room,
                           void* value, size_t* bytes) {
  const Addition addition = FindQueue(queue).addition;
  const bool hides = addition != Addition::kNothing;
  if (hides && question == CL_QUEUE_PROPERTIES_ARRAY) {
    return GetOriginalProperties(queue, addition, room, value, bytes);
  }
  const cl_int result = next.clGetCommandQueueInfo(queue, question, room, value, bytes);
  if (hides && question == CL_QUEUE_PROPERTIES && result == CL_SUCCESS) HideProfilingBit(value);
  return result;
}

// OpenCL 1.0's way to turn profiling on, which the program then has to see.
cl_int SetCommandQueueProperty(cl_command_queue handle, cl_command_queue_properties bits,
                               cl_bool enable, cl_command_queue_properties* old_bits) {
  const cl_int result = next.clSetCommandQueueProperty(handle, bits, enable, old_bits);
  Queue queue = FindQueue(handle);
  if (result != CL_SUCCESS || queue.addition == Addition::kNothing) return result;
  HideProfilingBit(old_bits);
  if ((bits & CL_QUEUE_PROFILING_ENABLE) != 0) queue.addition = Addition::kNothing;
  known_queues.Put(handle, queue);
  return result;
}

cl_int GetEventProfilingInfo(cl_event event, cl_profiling_info question, size_t room, void* value,
                             size_t* bytes) {
  auto* queue = Ask<cl_command_queue>(next.clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
  if (FindQueue(queue).addition != Addition::kNothing) return CL_PROFILING_INFO_NOT_AVAILABLE;
  return next.clGetEventProfilingInfo(event, question, room, value, bytes);
}

}  // namespace

Queue FindQueue(cl_command_queue queue) { return known_queues.Get(queue); }

cl_command_queue CreateQueueWith(QueueCreator create, cl_context context, cl_device_id device,
                                 const cl_queue_properties* properties, cl_int* result) {
  PropertyList list{};
  if (const Addition addition = AddProfiling(properties, &list); addition != Addition::kNothing) {
    auto* queue = create(context, device, list.data(), result);
    if (queue != nullptr) return Enrol(queue, device, addition);
  }
  return Enrol(create(context, device, properties, result), device, Addition::kNothing);
}

void WrapQueues(cl_icd_dispatch* table) {
  table->clCreateCommandQueue = CreateCommandQueue;
  table->clCreateCommandQueueWithProperties = CreateCommandQueueWithProperties;
  table->clGetCommandQueueInfo = GetCommandQueueInfo;
  table->clSetCommandQueueProperty = SetCommandQueueProperty;
  table->clGetEventProfilingInfo = GetEventProfilingInfo;
}

}  // namespace warpline::collector::opencl
