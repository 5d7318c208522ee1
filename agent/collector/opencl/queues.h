// Command queues. Each has profiling turned on, which the program is not shown.
#pragma once

#include "agent/collector/opencl/devices.h"

namespace warpline::collector::opencl {

// What the layer added to the program's properties to turn profiling on.
enum class Addition : uint8_t { kNothing, kBit, kPair, kList };

struct Queue {
  // DescribeQueue's; 0 if the layer did not see its creation.
  uint32_t number = 0;
  Device device;
  cl_device_id device_handle = nullptr;
  bool in_order = true;
  Addition addition = Addition::kNothing;
};

Queue FindQueue(cl_command_queue queue);

// clCreateCommandQueueWithProperties, or its twin among the extensions.
using QueueCreator = cl_command_queue (*)(cl_context, cl_device_id, const cl_queue_properties*,
                                          cl_int*);
cl_command_queue CreateQueueWith(QueueCreator create, cl_context context, cl_device_id device,
                                 const cl_queue_properties* properties, cl_int* result);

}  // namespace warpline::collector::opencl
