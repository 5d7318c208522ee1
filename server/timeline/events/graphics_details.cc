#include "server/timeline/events/graphics_details.h"

#include <algorithm>
#include <array>

#include "common/report/draws.h"
#include "common/text.h"
#include "server/timeline/events/property_list.h"
#include "server/trace/queues.h"

namespace warpline::server {
namespace {

// Those that the traced calls return.
constexpr auto kVulkanResultNames = std::to_array<std::pair<int64_t, const char*>>({
    {1, "VK_NOT_READY"},
    {2, "VK_TIMEOUT"},
    {-1, "VK_ERROR_OUT_OF_HOST_MEMORY"},
    {-2, "VK_ERROR_OUT_OF_DEVICE_MEMORY"},
    {-3, "VK_ERROR_INITIALIZATION_FAILED"},
    {-4, "VK_ERROR_DEVICE_LOST"},
    {-7, "VK_ERROR_EXTENSION_NOT_PRESENT"},
    {-8, "VK_ERROR_FEATURE_NOT_PRESENT"},
    {-10, "VK_ERROR_TOO_MANY_OBJECTS"},
    {-13, "VK_ERROR_UNKNOWN"},
    {-1000000000, "VK_ERROR_SURFACE_LOST_KHR"},
    {-1000000001, "VK_ERROR_NATIVE_WINDOW_IN_USE_KHR"},
    {1000001003, "VK_SUBOPTIMAL_KHR"},
    {-1000001004, "VK_ERROR_OUT_OF_DATE_KHR"},
    {-1000011001, "VK_ERROR_VALIDATION_FAILED_EXT"},
    {1000268002, "VK_OPERATION_DEFERRED_KHR"},
    {1000268003, "VK_OPERATION_NOT_DEFERRED_KHR"},
    {1000297000, "VK_PIPELINE_COMPILE_REQUIRED"},
});

std::string NameAsProperty(const std::string& name) {
  constexpr size_t kMaxBytes = 1024;
  return ToUtf8(name.substr(0, kMaxBytes));
}

void DescribeDrawCounts(const Draws& draws, PropertyList* list) {
  const auto count = [&](const char* title, uint64_t value) {
    list->Number(title, v1::UNIT_COUNT, static_cast<int64_t>(value));
  };
  count("Draws", draws.count);
  if (!draws.statistics) return;
  count("Vertices", draws.statistics->vertices);
  count("Primitives", draws.statistics->primitives);
  count("Fragments", draws.statistics->fragments);
}

}  // namespace

void DescribeGraphicsEvent(const Trace& tables, const Slice& slice, v1::EventDetails* details) {
  PropertyList list(details);
  const v1::SliceKind kind = tables.KindOf(slice);
  const v1::Graphics& graphics = tables.LabelOf(slice).graphics();
  list.Text(kind == v1::SLICE_KIND_DRAWS ? "Render pass" : "Label",
            kind == v1::SLICE_KIND_RENDER_PASS ? "" : NameAsProperty(graphics.pass()));
  if (const auto found = tables.pipelines.find(graphics.pipeline());
      found != tables.pipelines.end()) {
    details->set_pipeline(found->first);
    list.Text("Pipeline", NameAsProperty(found->second.name()));
  }
  if (graphics.width() != 0) {
    list.Text("Area", Format("{} × {}", graphics.width(), graphics.height()));
  }
  if (kind == v1::SLICE_KIND_RENDER_PASS) {
    DescribeDrawCounts({.count = std::min<uint64_t>(slice.value, INT64_MAX)}, &list);
  } else if (kind == v1::SLICE_KIND_DRAWS) {
    DescribeDrawCounts(DrawsOf(slice), &list);
  } else if (kind == v1::SLICE_KIND_KERNEL) {
    list.UnlessZero("Invocations", v1::UNIT_COUNT, slice.value);
  } else if (kind == v1::SLICE_KIND_COMPILATION && slice.value > 1) {
    list.UnlessZero("Pipelines in its call", v1::UNIT_COUNT, slice.value);
  }
}

void DescribeResultOfCall(const Trace& tables, const Slice& call, v1::EventDetails* details) {
  const int64_t result = ResultOfCall(call);
  if (result == 0) return;
  PropertyList list(details);
  if (!tables.NameOf(call).starts_with("vk")) return list.Number("Error code", v1::UNIT_ID, result);
  for (const auto& [code, name] : kVulkanResultNames) {
    if (code == result) return list.Text("Result", name);
  }
  list.Number(result < 0 ? "Error code" : "Result", v1::UNIT_ID, result);
}

}  // namespace warpline::server
