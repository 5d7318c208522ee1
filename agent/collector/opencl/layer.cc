// The entry points through which an ICD loader takes the collector as a layer.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "agent/collector/guest.h"
#include "agent/collector/opencl/dispatch.h"

namespace warpline::collector::opencl {

cl_icd_dispatch next;

namespace {

constexpr cl_uint kDispatchEntries = sizeof(cl_icd_dispatch) / sizeof(void*);

pthread_mutex_t layer_table_mutex = PTHREAD_MUTEX_INITIALIZER;
// The loader passes by the entries that stay null.
cl_icd_dispatch layer_table;

// The layer's thread and exit handler call on after a program has closed the loader.
void KeepLoaded(void* function) {
  Dl_info library{};
  if (dladdr(function, &library) != 0) dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

// ocl-icd splits the variable in place, so children would inherit only its first layer.
void RelistForChildren() {
  const char* listed = std::getenv("OPENCL_LAYERS");
  Dl_info own{};
  if (listed == nullptr || dladdr(&layer_table, &own) == 0 ||
      std::strstr(listed, own.dli_fname) != nullptr) {
    return;
  }
  // This replaces one pointer and frees nothing, so other threads may be reading the environment.
  char* entry = nullptr;
  if (asprintf(&entry, "OPENCL_LAYERS=%s:%s", listed, own.dli_fname) > 0) putenv(entry);
}

// A process may hold two loaders. The first one's functions serve both, since they find the driver
// through the object that they are given.
void FillLayerTable(cl_uint entries, const cl_icd_dispatch& target) {
  const wire::Options* options = LayerOptions();
  const Lock lock(&layer_table_mutex);
  if (options == nullptr || !options->opencl) return;
  RelistForChildren();
  if (next.clFinish != nullptr) return;
  std::memcpy(&next, &target, std::min(entries, kDispatchEntries) * sizeof(void*));
  KeepLoaded(reinterpret_cast<void*>(next.clGetEventInfo));
  for (const auto wrap :
       {WrapKernels, WrapMaps, WrapMemory, WrapQueues, WrapTransfers, WrapWaits, WrapExtensions}) {
    wrap(&layer_table);
  }
}

}  // namespace
}  // namespace warpline::collector::opencl

extern "C" __attribute__((visibility("default"))) cl_int clGetLayerInfo(
    cl_layer_info param_name, size_t param_value_size, void* param_value,
    size_t* param_value_size_ret) {
  const auto answer = [&](const auto& value) {
    if (param_value != nullptr && param_value_size < sizeof value) return CL_INVALID_VALUE;
    if (param_value != nullptr) std::memcpy(param_value, &value, sizeof value);
    if (param_value_size_ret != nullptr) *param_value_size_ret = sizeof value;
    return CL_SUCCESS;
  };
  switch (param_name) {
    case CL_LAYER_API_VERSION:
      return answer(cl_layer_api_version{CL_LAYER_API_VERSION_100});
    case CL_LAYER_NAME:
      return answer(std::to_array("Warpline"));
    default:
      return CL_INVALID_VALUE;
  }
}

extern "C" __attribute__((visibility("default"))) cl_int clInitLayer(
    cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
    const cl_icd_dispatch** layer_dispatch_ret) {
  namespace opencl = warpline::collector::opencl;
  if (target_dispatch == nullptr || num_entries_ret == nullptr || layer_dispatch_ret == nullptr) {
    return CL_INVALID_VALUE;
  }
  const warpline::collector::KeepErrno keep_errno;
  opencl::FillLayerTable(num_entries, *target_dispatch);
  *num_entries_ret = std::min(num_entries, opencl::kDispatchEntries);
  *layer_dispatch_ret = &opencl::layer_table;
  return CL_SUCCESS;
}
