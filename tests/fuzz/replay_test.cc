// The fuzzers' targets without libFuzzer: their seeds, seeded mutations, and what they once found.

#include <google/protobuf/stubs/logging.h>

#include <random>

#include "common/text.h"
#include "tests/fuzz/targets.h"
#include "tests/support/rendering_report.h"
#include "tests/support/unit.h"

namespace warpline::fuzz {
namespace {

constexpr int kMutations = 400;

void Replay(const Target& target, const std::string& name) {
  const google::protobuf::LogSilencer quiet;
  const std::vector<std::string> seeds = target.seeds();
  for (const std::string& seed : seeds) EXPECT_TRUE(target.run(seed));

  std::mt19937_64 random(1);
  int accepted = 0;
  for (int i = 0; i < kMutations; ++i) {
    SCOPED_TRACE(i);
    std::string input = seeds[i % seeds.size()];
    if (target.mutate != nullptr) target.mutate(&input, random());
    for (uint64_t left = 1 + random() % 3; left > 0 && !input.empty(); --left) {
      const size_t at = random() % input.size();
      input[at] = static_cast<char>(random());
    }
    accepted += target.run(input) ? 1 : 0;
  }
  // Both the refusals and the code behind them were reached.
  EXPECT_GT(accepted, kMutations / 50);
  EXPECT_LT(accepted, kMutations);

  const std::string found = FixturePath("fuzz/" + name);
  for (const std::string& file : ListDirectory(found)) {
    EXPECT_NO_THROW(target.run(Must(ReadFile(Format("{}/{}", found, file))))) << file;
  }
}

TEST(FuzzReplay, Report) { Replay(kReport, "report"); }

// The format lets any of a graphics API's events lie on any track, with any value and link.
TEST(FuzzReplay, MisplacedGraphicsEvents) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    std::mt19937_64 random(seed);
    RenderingReport report({.frames = 6});
    for (int i = 0; i < 60; ++i) {
      v1::Label label;
      label.set_kind(static_cast<v1::SliceKind>(v1::SLICE_KIND_RENDER_PASS + random() % 5));
      if (i % 2 == 0) label.mutable_graphics()->set_pipeline(random() % 4);
      const Slice slice = {.start_ns = static_cast<int64_t>(random() >> (seed % 2 == 0 ? 38 : 4)),
                           .duration_ns = static_cast<int64_t>(random() >> (12 + random() % 52)),
                           .link = random() % 16,
                           .value = random(),
                           .object = random(),
                           .track = static_cast<uint32_t>(random() % report.track_count()),
                           .label = report.writer().InternLabel(label)};
      if (slice.track != report.frame_track()) report.writer().Add(slice);
    }
    EXPECT_NO_THROW(UseReport(report.FinishAndLoad(), report.path())) << "seed " << seed;
  }
}

TEST(FuzzReplay, Import) { Replay(kImport, "import"); }

#ifdef WARPLINE_HAVE_AGENT
TEST(FuzzReplay, Collector) { Replay(kCollector, "collector"); }

TEST(FuzzReplay, Launch) { Replay(kLaunch, "launch"); }
#endif

}  // namespace
}  // namespace warpline::fuzz
