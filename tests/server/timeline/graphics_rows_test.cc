// A graphics API's queues, frames and compilations in the timeline.

#include "common/text.h"
#include "server/timeline/events/queries.h"
#include "tests/server/timeline/random_report.h"
#include "tests/support/rendering_report.h"

namespace warpline::server {
namespace {

class GraphicsRows : public testing::Test {
 protected:
  GraphicsRows() {
    report_.Finish();
    index_ = Must(IndexReportAt(report_.path()));
  }

  v1::EventDetails DetailsOf(v1::RowKind kind, uint32_t place) const {
    v1::EventId id;
    id.set_index(place);
    for (const v1::TimelineRow& row : index_->timeline().rows()) {
      if (row.kind() == kind) id.set_row(row.id());
    }
    return Must(DescribeEvent(*index_, id));
  }

  static std::string PropertiesOf(const v1::EventDetails& details) {
    Texts parts;
    for (const v1::EventProperty& one : details.properties()) {
      if (one.title() == "Correlation id" || one.title() == "Start after its call") continue;
      parts.push_back(
          one.title() + "=" +
          (one.value().has_text() ? one.value().text() : std::to_string(one.value().integer())));
    }
    return Join(parts, ", ");
  }

  static Texts NamesOf(const google::protobuf::RepeatedPtrField<v1::Event>& events) {
    Texts names;
    for (const v1::Event& event : events) names.push_back(event.label().name());
    return names;
  }

  RenderingReport report_{RenderingReport::Options()};
  std::shared_ptr<const TimelineIndex> index_;
};

TEST_F(GraphicsRows, AQueuesRowsAdjoinUnderItsGpu) {
  Texts rows;
  for (const v1::TimelineRow& row : index_->timeline().rows()) {
    const std::string& group = index_->timeline().groups(static_cast<int>(row.group())).title();
    rows.push_back(Format("{}/{}/{}", group, row.title(), v1::RowKind_Name(row.kind()).substr(9)));
  }
  EXPECT_EQ(rows, (Texts{"GPU 0/Idle/IDLE", "GPU 0/device 3: command buffers/COMMAND_BUFFERS",
                         "GPU 0/device 3: labels/GPU_LABELS", "GPU 0/device 3/STREAM",
                         "GPU 0/device 3: draws/DRAWS", "game/Frames: Label tick/FRAMES",
                         "Main thread/NVTX/NVTX", "Main thread/API/API",
                         "Main thread/Compilations/COMPILATION"}));
}

TEST_F(GraphicsRows, DrawsSayWhereTheyBelongAndWhatTheyCounted) {
  const v1::EventDetails counted = DetailsOf(v1::ROW_KIND_DRAWS, 0);
  EXPECT_EQ(PropertiesOf(counted),
            "Render pass=shadows, Pipeline=water, Draws=3, Vertices=9, Primitives=3000000000, "
            "Fragments=500");
  EXPECT_EQ(counted.pipeline(), RenderingReport::kWater);
  EXPECT_EQ(counted.call().label().name(), "vkQueueSubmit");
  EXPECT_EQ(NamesOf(counted.enclosing()), (Texts{"update", "main", "scene", "shadows"}));
  EXPECT_EQ(PropertiesOf(DetailsOf(v1::ROW_KIND_DRAWS, 1)),
            "Render pass=lighting, Pipeline=water, Draws=1");
}

TEST_F(GraphicsRows, PassesAndDispatchesHaveTheirOwnDetails) {
  const v1::EventDetails pass = DetailsOf(v1::ROW_KIND_STREAM, 0);
  EXPECT_EQ(PropertiesOf(pass), "Area=640 × 480, Draws=3");
  EXPECT_EQ(NamesOf(pass.enclosing()), (Texts{"update", "main", "scene"}));
  const v1::EventDetails dispatch = DetailsOf(v1::ROW_KIND_STREAM, 2);
  EXPECT_EQ(PropertiesOf(dispatch), "Label=post, Pipeline=blur, Invocations=64");
  EXPECT_EQ(dispatch.pipeline(), RenderingReport::kBlur);
  EXPECT_FALSE(dispatch.has_kernel());
}

TEST_F(GraphicsRows, CallsLeadToTheirWorkAndCompilationsAndBack) {
  EXPECT_EQ(NamesOf(DetailsOf(v1::ROW_KIND_API, 0).work()), Texts{"water"});
  const v1::EventDetails compilation = DetailsOf(v1::ROW_KIND_COMPILATION, 0);
  EXPECT_EQ(compilation.call().label().name(), "vkCreateGraphicsPipelines");
  EXPECT_EQ(compilation.pipeline(), RenderingReport::kWater);
  EXPECT_EQ(NamesOf(DetailsOf(v1::ROW_KIND_API, 1).work()),
            (Texts{"shadows", "lighting", "blur", "[Vulkan copy buffer]", "[Vulkan clear image]"}));
  EXPECT_EQ(DetailsOf(v1::ROW_KIND_COMMAND_BUFFERS, 0).call().label().name(), "vkQueueSubmit");
  EXPECT_EQ(PropertiesOf(DetailsOf(v1::ROW_KIND_API, 8)), "Result=VK_ERROR_OUT_OF_DATE_KHR");
}

TEST_F(GraphicsRows, APipelinesNameFindsItsDrawsAndItsCompilation) {
  v1::SearchEventsRequest request;
  request.set_text("water");
  EXPECT_EQ(Must(SearchEvents(*index_, request)).match_count(), 9);
}

}  // namespace
}  // namespace warpline::server
