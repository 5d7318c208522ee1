#include "server/trace/load.h"

#include <map>
#include <random>

#include "common/demangle.h"
#include "common/report/chunk.h"
#include "common/report/slice_codec.h"
#include "common/text.h"
#include "tests/support/test_report.h"

namespace warpline::server {
namespace {

Result<Trace> LoadBytes(std::string_view bytes) {
  return LoadTrace(Scratch().Write("a.wlr", bytes));
}

// Three kernels, each in a chunk of its own.
std::string ThreeFlushes() {
  TestReport report;
  const uint32_t stream = report.AddStream();
  for (int64_t i = 0; i < 3; ++i) {
    report.Add(stream, report.Kernel(Format("k{}", i)), 10 * i, 10 * i + 5);
    Must(report.writer().Flush());
  }
  return report.Finish();
}

Result<Trace> LoadWithChunk(ChunkKind kind, std::string_view raw) {
  return LoadBytes(ThreeFlushes() + Must(ChunkPacker().Pack(kind, raw)));
}

TEST(LoadTrace, ReadsBackWhatWasWritten) {
  v1::Origin origin;
  origin.set_host("gpu1");
  TestReport report(origin);
  report.AddStream();
  report.AddStream();
  const uint32_t label = report.Kernel("_Z4stepPfi");
  EXPECT_EQ(report.Kernel("_Z4stepPfi"), label);
  std::mt19937_64 random(3);
  std::vector<std::vector<Slice>> expected(2);
  for (int64_t i = 0; i < static_cast<int64_t>(kMaxSlicesPerChunk) + 100; ++i) {
    const Slice slice = {100 * i,  static_cast<int64_t>(random() % 500), random(), random(),
                         random(), static_cast<uint32_t>(random() % 2),  label};
    report.writer().Add(slice);
    expected[slice.track].push_back(slice);
  }
  report.writer().AddNote("once");
  report.writer().AddNote("once");

  const Trace trace = report.FinishAndLoad(77);
  EXPECT_EQ(trace.origin.host(), "gpu1");
  EXPECT_EQ(trace.ending.value_or(v1::Ending()).end_ns(), 77);
  EXPECT_EQ(trace.notes, Texts{"once"});
  EXPECT_EQ(trace.NameOf(trace.labels.at(label)), "step(float*, int)");
  EXPECT_EQ(trace.tracks.at(0).slices, expected[0]);
  EXPECT_EQ(trace.tracks.at(1).slices, expected[1]);
}

TEST(LoadTrace, SortsByStartWithTheLongerFirst) {
  TestReport report;
  const uint32_t stream = report.AddStream();
  report.Add(stream, report.Kernel("k"), 5, 6);
  report.Add(stream, report.Kernel("k"), 1, 2);
  report.Add(stream, report.Kernel("k"), 1, 9);
  EXPECT_EQ(report.FinishAndLoad().tracks.at(0).slices,
            (std::vector<Slice>{{1, 8}, {1, 1}, {5, 1}}));
}

TEST(LoadTrace, EveryPrefixOpensAsTruncatedOrSaysWhyNot) {
  const std::string bytes = ThreeFlushes();
  bool opened = false;
  size_t kernels = 0;
  for (size_t size = 0; size < bytes.size(); ++size) {
    SCOPED_TRACE(size);
    const Result<Trace> trace = LoadBytes(bytes.substr(0, size));
    if (size < kReportHeaderBytes) {
      EXPECT_TRUE(Fails(trace, Code::kInvalidArgument, size == 0 ? "empty" : "not a Warpline"));
    } else if (!trace.ok()) {
      EXPECT_FALSE(opened);
      EXPECT_TRUE(Fails(trace, Code::kDataLoss, "cut short before anything was recorded"));
    } else {
      opened = true;
      EXPECT_FALSE(trace->ending.has_value());
      const size_t now = trace->tracks.empty() ? 0 : trace->tracks[0].slices.size();
      EXPECT_GE(now, kernels);
      kernels = now;
    }
  }
  EXPECT_EQ(kernels, 3U);
}

TEST(LoadTrace, NoFlippedByteGivesAWholeReport) {
  const std::string bytes = ThreeFlushes();
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 0x10;
    const Result<Trace> trace = LoadBytes(damaged);
    if (!trace.ok()) continue;
    // A length that now points past the end looks just like a file that was cut there.
    EXPECT_FALSE(trace->ending.has_value()) << at;
    ASSERT_EQ(trace->notes.size(), 1U) << at;
    EXPECT_TRUE(Mentions(trace->notes[0], "ends inside a chunk"));
  }
  std::string damaged = bytes;
  damaged.back() ^= 1;
  EXPECT_TRUE(Fails(LoadBytes(damaged), Code::kDataLoss, "checksum"));
}

TEST(LoadTrace, RefusesSlicesOutOfRange) {
  const auto load = [](const Slice& slice) {
    return LoadWithChunk(ChunkKind::kSlices, EncodeSlices({&slice, 1}).bytes);
  };
  EXPECT_TRUE(load({.label = 2}).ok());
  EXPECT_TRUE(Fails(load({.label = 3}), Code::kDataLoss, "no track or no label"));
  EXPECT_TRUE(Fails(load({.track = 1}), Code::kDataLoss, "no track or no label"));
  EXPECT_TRUE(Fails(load({.start_ns = -1}), Code::kDataLoss, "time is out of range"));
  EXPECT_TRUE(Fails(load({1, INT64_MAX}), Code::kDataLoss, "time is out of range"));
}

TEST(LoadTrace, RefusesMetadataOutOfRange) {
  std::map<std::string, v1::Metadata> by_error;
  by_error["a label has no name"].add_labels()->set_name(4);
  by_error["has no process"].add_tracks()->set_process(1);
  by_error["no GPU"].add_tracks()->set_gpu(1);
  by_error["ids are out of order"].add_processes()->set_id(2);
  by_error["end time is out of range"].mutable_ending()->set_end_ns(-1);
  for (const auto& [error, metadata] : by_error) {
    EXPECT_TRUE(Fails(LoadWithChunk(ChunkKind::kMetadata, metadata.SerializeAsString()),
                      Code::kDataLoss, error));
  }
}

TEST(LoadTrace, RefusesANewerFormat) {
  std::string bytes = ThreeFlushes();
  ++bytes[kReportMagic.size()];
  EXPECT_TRUE(Fails(LoadBytes(bytes), Code::kInvalidArgument,
                    Format("format version {}", kReportVersion + 1)));
}

TEST(LoadTrace, SkipsAnUnknownChunkAndSaysSo) {
  const Trace trace = Must(LoadWithChunk(ChunkKind{99}, "later"));
  EXPECT_EQ(trace.tracks.at(0).slices.size(), 3U);
  EXPECT_TRUE(Mentions(trace.notes.at(0), "newer Warpline"));
}

TEST(ReportWriter, CountsWhatItCannotKeep) {
  TestReport report;
  const uint32_t stream = report.AddStream();
  const uint32_t label = report.Kernel("k");
  report.Add(stream, label, 1, 2);
  report.Add(stream, label, 2, 1);
  Must(report.writer().Flush());
  report.Add(stream, label, 0, kMaxTimeNs);
  report.Add(stream, report.Kernel(std::string(size_t{2} << 20, 'x')), 1, 2);
  for (uint32_t id = 1; id < kMaxTracks; ++id) ASSERT_EQ(report.writer().NewTrackId(), id);
  report.Add(report.writer().NewTrackId(), label, 1, 2);
  EXPECT_EQ(report.writer().slice_count(), 1U);
  EXPECT_EQ(report.writer().lost_count(), 4U);
  const std::map<std::string, uint64_t> losses = {
      {"invalid timestamps", 2},
      {"past the limit on distinct names in a report", 1},
      {"past the limit on tracks in a report", 1}};
  EXPECT_EQ(report.FinishAndLoad().losses, losses);
}

TEST(Demangle, LeavesOtherNamesAlone) {
  for (const char* name : {"", "i", "ampere_sgemm_128x64_nn", "_Z", "_Z99short"}) {
    EXPECT_EQ(Demangle(name), name);
  }
}

TEST(Demangle, ReadsNamesOfOver1024Characters) {
  const std::string name(1500, 'k');
  EXPECT_EQ(Demangle("_Z1500" + name + "Pf"), name + "(float*)");
}

TEST(Demangle, LeavesAnExponentialNameAlone) {
  // Each parameter is a pair of the one before it.
  std::string name = "_Z1f1PIiiE";
  for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    name += Format("S_IS{0}_S{0}_E", previous);
    if (previous == '0') {
      EXPECT_EQ(Demangle(name), "f(P<int, int>, P<P<int, int>, P<int, int> >)");
    }
  }
  EXPECT_EQ(Demangle(name), name);
}

}  // namespace
}  // namespace warpline::server
