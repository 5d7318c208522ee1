// The views and tables of what a graphics API did.
#include "common/text.h"
#include "server/formats/sqlite/schema.h"
#include "server/formats/sqlite/view_fields.h"
#include "warpline/v1/report.pb.h"

namespace warpline::server::sqlite {
namespace {

// These numbers are spelt out in the views below, as are the bits of common/report/draws.h.
static_assert(v1::SLICE_KIND_RENDER_PASS == 23 && v1::SLICE_KIND_COMMAND_BUFFER == 24 &&
              v1::SLICE_KIND_GPU_LABEL == 25 && v1::SLICE_KIND_DRAWS == 26 &&
              v1::SLICE_KIND_COMPILATION == 27);

Fields OfGraphicsQueue(const Fields& more) {
  Fields fields = {FromTrack("gpu", "In gpus"),
                   FromTrack("stream", "Its queue, which tracks names"),
                   {"correlation", "That of the call that submitted it", "e.link"}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

Field CountedInDraws(const char* name, const char* description, std::string_view bits) {
  return {name, description, Format("iif(value & 65536, {}, NULL)", bits)};
}

std::vector<Relation> GraphicsEventViews() {
  const Field pipeline = {"pipeline", "In pipelines", FromLabel("pipeline"), kText};
  return {
      {"passes", "Render passes",
       Timed("Its own name or its label's, else its area and first pipeline",
             OfGraphicsQueue({{"width", "Of its area, in pixels", FromLabel("width")},
                              {"height", "Likewise", FromLabel("height")},
                              {"draws", "How many it holds", "value"}})),
       "WARPLINE_EVENTS e WHERE kind = 23"},
      {"draws", "Consecutive draws with one pipeline, or single draws",
       Timed(
           "The pipeline's",
           OfGraphicsQueue(
               {pipeline,
                {"pass", "Its render pass's name", FromLabel("pass"), kText},
                {"draws", "How many commands", "value & 65535"},
                CountedInDraws("vertices", "NULL if the GPU did not count", "object & 4294967295"),
                CountedInDraws("primitives", "Likewise", "(object >> 32) & 4294967295"),
                CountedInDraws("fragments", "Likewise", "(value >> 17) & 140737488355327")})),
       "WARPLINE_EVENTS e WHERE kind = 26"},
      {"gpu_labels", "Debug labels, with the GPU's times",
       Timed("Its path, such as scene/sky", OfGraphicsQueue({})),
       "WARPLINE_EVENTS e WHERE kind = 25"},
      {"command_buffers", "Each execution of a primary command buffer",
       Timed("What it is called", OfGraphicsQueue({})), "WARPLINE_EVENTS e WHERE kind = 24"},
      {"compilations", "Creations of pipelines, each with its call's times",
       Timed("The pipeline's",
             OfThread({{"correlation", "The call's", "e.link"},
                       pipeline,
                       {"batch", "How many pipelines that call created", "value"}})),
       "WARPLINE_EVENTS e WHERE kind = 27"},
  };
}

std::vector<Relation> PipelineRelations() {
  const Field pipeline = {"pipeline", "In pipelines", "", kText};
  return {
      {"pipelines",
       "A graphics API's pipelines",
       {{"id", "Its key, in decimal", "PRIMARY KEY", kText},
        {"name", "Its own, or one made of its shaders'", "", kText},
        {"kind", "graphics, compute or ray_tracing", "", kText}}},
      {"pipeline_settings",
       "The state of pipelines, a setting a row",
       {pipeline,
        {"section", "Such as Depth and stencil", "", kText},
        {"name", "The setting", "", kText},
        {"value", "What it is", "", kText}}},
      {"shaders",
       "The stages of pipelines",
       {pipeline,
        {"stage", "Such as vertex", "", kText},
        {"entry_point", "Such as main", "", kText},
        {"name", "Its module's, if it has one", "", kText},
        {"hash", "Of its SPIR-V", "", kText},
        {"code_bytes", "The size of that"}}},
      {"shader_statistics",
       "What the driver says of the code that it made, a figure a row",
       {pipeline,
        {"executable", "The driver's name for the code", "", kText},
        {"name", "The driver's name for the figure", "", kText},
        {"value", "A truth is 0 or 1", "", kReal}}},
  };
}

}  // namespace

std::vector<Relation> GraphicsRelations() {
  std::vector<Relation> all = GraphicsEventViews();
  for (Relation& one : PipelineRelations()) all.push_back(std::move(one));
  return all;
}

}  // namespace warpline::server::sqlite
