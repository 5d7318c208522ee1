// The layer's place between the loader and the driver.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "agent/collector/layers/output.h"

namespace warpline::collector::opencl {

// The functions of the next layer, or of the driver. Those that an old loader lacks are null.
extern cl_icd_dispatch next;

// Each puts its wrappers in the layer's table.
void WrapKernels(cl_icd_dispatch* table);
void WrapMaps(cl_icd_dispatch* table);
void WrapMemory(cl_icd_dispatch* table);
void WrapQueues(cl_icd_dispatch* table);
void WrapTransfers(cl_icd_dispatch* table);
void WrapWaits(cl_icd_dispatch* table);
void WrapExtensions(cl_icd_dispatch* table);

// The answer of a clGet…Info function, or zero. The last of `subject` is the question.
template <typename Value, typename Function, typename... Subject>
Value Ask(Function get_info, Subject... subject) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
  return get_info(subject..., sizeof(Value), &value, nullptr) == CL_SUCCESS ? value : Value{};
}

// Traces a call that returns an object. `create` gets the call, and where to put its result.
template <typename Create>
auto TraceCreation(const char* name, cl_int* result_out, Create create) {
  const TracedCall call(name);
  cl_int result = CL_SUCCESS;
  const auto object = create(call, &result);
  call.End(result);
  if (result_out != nullptr) *result_out = result;
  return object;
}

}  // namespace warpline::collector::opencl
