#include <random>

#include "common/text.h"
#include "tests/server/formats/imported.h"

namespace warpline::server {
namespace {

std::string KinetoEvent(std::string_view category, std::string_view name, int ts, int dur,
                        std::string_view args = "", std::string_view lane = R"("pid":9,"tid":9)") {
  return Format(R"({{"ph":"X","cat":"{}","name":"{}",{},"ts":{},"dur":{},"args":{{{}}}}})",
                category, name, lane, ts, dur, args);
}

std::string KinetoWork(std::string_view category, std::string_view name, int ts,
                       std::string_view args) {
  return KinetoEvent(category, name, ts, 1, args, R"("pid":0,"tid":7)");
}

std::string KinetoCall(std::string_view name, int ts, int correlation, int external_id = 0,
                       std::string_view lane = R"("pid":9,"tid":9)") {
  return KinetoEvent("cuda_runtime", name, ts, 1,
                     Format(R"("correlation":{},"External id":{})", correlation, external_id),
                     lane);
}

Trace ImportKineto(const Texts& events) { return Must(ImportBytes("[" + Join(events, ",") + "]")); }

constexpr std::string_view kWholeKinetoTrace = R"json({"traceEvents": [
  {"ph": "X", "cat": "kernel", "name": "k<a, b>(\"x\")", "pid": 1, "tid": 7, "ts": 7338293973665.995,
   "dur": 2.112, "args": {"device": 1, "context": 2, "stream": 7, "correlation": 5,
   "registers per thread": 32, "shared memory": 400, "grid": [6, 2, 1], "block": [128, 1, 3]}},
  {"ph": "X", "cat": "gpu_user_annotation", "name": "step", "pid": 1, "tid": 7, "ts": 1, "dur": 9},
  {"ph": "X", "cat": "python_function", "name": "idle", "pid": 0, "tid": 0, "ts": 7338293973002,
   "dur": 1},
  {"ph": "X", "cat": "user_annotation", "name": "step", "pid": 9, "tid": 9, "ts": 7338293973001,
   "dur": 700},
  {"ph": "X", "cat": "Trace", "name": "PyTorch Profiler (0)", "pid": "Spans", "tid": "PyTorch",
   "ts": 7338293973000, "dur": 1000},
  {"ph": "M", "name": "process_name", "pid": 9, "tid": 0, "args": {"name": "python3"}},
  {"ph": "M", "name": "thread_name", "pid": 9, "tid": 9, "args": {"name": "thread 9 (main)"}}],
  "deviceProperties": [{"id": 0, "name": "Idle"}, {"id": 1, "name": "Busy", "totalGlobalMem": 80}],
  "distributedInfo": {"rank": 3}, "host_name": "node", "displayTimeUnit": "ms",
  "baseTimeNanoseconds": 1790857026000000000})json";

TEST(KinetoTest, ReadsWhatFollowsTheEvents) {
  const Trace trace = Must(ImportBytes(kWholeKinetoTrace));
  EXPECT_EQ(trace.origin.tool(), "PyTorch profiler");
  EXPECT_EQ(trace.origin.host(), "node");
  EXPECT_EQ(trace.origin.start_ns(), 7338293973000000);
  EXPECT_EQ(trace.origin.start_unix_ns(), 1790857026000000000 + 7338293973000000);
  EXPECT_EQ(trace.ending.value_or(v1::Ending()).end_ns(), 7338293974000000);
  ASSERT_EQ(trace.gpus.size(), 1);
  EXPECT_EQ(trace.gpus[0].ShortDebugString(), R"(name: "Busy" memory_bytes: 80 ordinal: 1)");
  ASSERT_EQ(trace.processes.size(), 1);
  EXPECT_EQ(trace.processes[0].ShortDebugString(), R"(pid: 9 name: "python3" rank: 3)");
  EXPECT_EQ(trace.TrackOf(ImportedSlice(trace, "step")).name(), "main");
  EXPECT_EQ(trace.TrackOf(ImportedSlice(trace, "step")).kind(), v1::TRACK_KIND_NVTX);
  EXPECT_EQ(trace.KindOf(ImportedSlice(trace, "idle")), v1::SLICE_KIND_FUNCTION);

  const Slice kernel = ImportedSlice(trace, "k<a, b>(\"x\")");
  EXPECT_EQ(WindowOf(kernel), (TimeWindow{7338293973665995, 7338293973668107}));
  EXPECT_EQ(kernel.link, 5);
  EXPECT_EQ(trace.TrackOf(kernel).context(), 2);
  EXPECT_EQ(trace.LabelOf(kernel).launch().ShortDebugString(),
            "grid_x: 6 grid_y: 2 grid_z: 1 block_x: 128 block_y: 1 block_z: 3 "
            "registers_per_thread: 32 static_shared_bytes: 400");
  EXPECT_TRUE(trace.losses.empty() && trace.notes.empty());
}

TEST(KinetoTest, ReadsTheSpellingsOf2021) {
  const Trace trace = Must(ImportBytes(R"([
    {"ph": "X", "cat": "Operator", "name": "ProfilerStep#5", "pid": 5, "tid": "5",
     "ts": 1623212388426901, "dur": 99, "args": {"External id": 1}},
    {"ph": "X", "cat": "Operator", "name": "aten::mm", "pid": 5, "tid": "5",
     "ts": 1623212388426903, "dur": 35, "args": {"External id": 2}},
    {"ph": "X", "cat": "Kernel", "name": "k", "pid": 0, "tid": "stream 7", "ts": 1623212388426911,
     "dur": 0, "args": {"correlation": 3}},
    {"ph": "X", "cat": "Runtime", "name": "launch", "pid": 5, "tid": 5, "ts": 1623212388426905,
     "dur": 4, "args": {"correlation": 3, "external id": 2}}])"));
  EXPECT_EQ(trace.origin.start_unix_ns(), 1623212388426901000);
  EXPECT_EQ(trace.KindOf(ImportedSlice(trace, "ProfilerStep#5")), v1::SLICE_KIND_RANGE);
  const Slice kernel = ImportedSlice(trace, "k");
  EXPECT_EQ(WindowOf(kernel), (TimeWindow{1623212388426911000, 1623212388426911000}));
  EXPECT_EQ(trace.TrackOf(kernel).stream(), 7);
  const Slice* call = trace.links.CallOf(kernel);
  ASSERT_NE(call, nullptr);
  const Slice op = ImportedSlice(trace, "aten::mm");
  EXPECT_EQ(call->object, op.object);
  EXPECT_EQ(ThreadOf(trace.TrackOf(*call)), ThreadOf(trace.TrackOf(op)));
}

TEST(KinetoTest, FindsACallsOperatorByIdAndThenByTime) {
  const Trace trace = ImportKineto({
      KinetoCall("named, on a thread id of its own", 25, 100, 2, R"("pid":9,"tid":-549452224)"),
      KinetoCall("unnamed, inside both", 26, 101),
      KinetoCall("unnamed, after the inner", 40, 102),
      KinetoCall("outside, with its correlation as id", 70, 2, 2),
      KinetoCall("unnamed, on another thread", 26, 103, 0, R"("pid":9,"tid":10)"),
      KinetoEvent("cpu_op", "inner", 20, 10, R"("External id":2)"),
      KinetoEvent("cpu_op", "outer", 10, 50, R"("External id":1,"rank":4)"),
  });
  const uint64_t inner = ImportedSlice(trace, "inner").object;
  const uint64_t outer = ImportedSlice(trace, "outer").object;
  EXPECT_TRUE(inner != 0 && outer != 0 && inner != outer);
  EXPECT_EQ(ImportedSlice(trace, "named, on a thread id of its own").object, inner);
  EXPECT_EQ(ImportedSlice(trace, "unnamed, inside both").object, inner);
  EXPECT_EQ(ImportedSlice(trace, "unnamed, after the inner").object, outer);
  EXPECT_EQ(ImportedSlice(trace, "outside, with its correlation as id").object, 0);
  EXPECT_EQ(ImportedSlice(trace, "unnamed, on another thread").object, 0);
}

TEST(KinetoTest, TakesTheGridOfRocmFromTheLaunchInBlocks) {
  const auto shaped = [](int correlation) {
    return Format(R"("correlation":{},"grid":[1000,1,1],"block":[256,1,1])", correlation);
  };
  const Trace trace = ImportKineto({
      KinetoEvent("cuda_runtime", "hipLaunchKernel", 1, 1, shaped(1)),
      KinetoEvent("cuda_runtime", "hipExtModuleLaunchKernel", 2, 1, shaped(2)),
      KinetoWork("kernel", "blocks", 3, R"("correlation":1)"),
      KinetoWork("kernel", "items", 4, shaped(2)),
  });
  EXPECT_EQ(trace.LabelOf(ImportedSlice(trace, "blocks")).launch().grid_x(), 1000);
  EXPECT_EQ(trace.LabelOf(ImportedSlice(trace, "items")).launch().grid_x(), 4);
}

TEST(KinetoTest, DescribesCopiesOfCudaAndRocm) {
  const Trace trace = ImportKineto({
      KinetoWork("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 1, R"("bytes":8)"),
      KinetoWork("gpu_memcpy", "Memcpy HtoD (Pageable -> Device Static)", 2, R"("bytes":16.0)"),
      KinetoWork("gpu_memcpy", "Memcpy HtoD (Host -> Device)", 3, R"("correlation":7)"),
      KinetoEvent("cuda_runtime", "hipMemcpy", 2, 3, R"("correlation":7,"size":2560)"),
      KinetoWork("gpu_memset", "Memset (Device)", 4, R"("bytes":512)"),
  });
  Texts copies;
  for (const Slice& copy : ImportedSlices(trace, v1::SLICE_KIND_COPY)) {
    const v1::Transfer& transfer = trace.LabelOf(copy).transfer();
    copies.push_back(Format("{} {} {} {} {}", trace.NameOf(copy), copy.value,
                            v1::CopyDirection_Name(transfer.direction()).substr(15),
                            v1::MemoryKind_Name(transfer.source()).substr(12),
                            v1::MemoryKind_Name(transfer.destination()).substr(12)));
  }
  EXPECT_EQ(copies, (Texts{"[CUDA memcpy Device-to-Host] 8 DEVICE_TO_HOST DEVICE PINNED",
                           "[CUDA memcpy Host-to-Device] 16 HOST_TO_DEVICE PAGEABLE DEVICE_STATIC",
                           "[CUDA memcpy Host-to-Device] 2560 HOST_TO_DEVICE UNSPECIFIED DEVICE"}));
  EXPECT_EQ(ImportedSlice(trace, "[CUDA memset]").value, 512);
  EXPECT_EQ(ImportedSlice(trace, "hipMemcpy").value, 0);
}

TEST(KinetoTest, PutsSyncsOnTheThreadsThatMadeThem) {
  const std::string waited =
      R"("wait_on_stream":20,"wait_on_cuda_event_record_corr_id":1,"wait_on_cuda_event_id":19,)";
  const Trace trace = ImportKineto({
      KinetoCall("cudaEventRecord", 10, 1),
      KinetoCall("cudaStreamWaitEvent", 20, 2),
      KinetoWork("cuda_sync", "Stream Wait Event", 20, waited + R"("stream":24,"correlation":2)"),
      KinetoCall("cudaEventQuery", 30, 3),
      KinetoWork("cuda_sync", "Event Sync", 30, waited + R"("stream":-1,"correlation":3)"),
      KinetoCall("cudaEventSynchronize", 40, 4),
      KinetoWork("cuda_sync", "Event Sync", 40, waited + R"("stream":-1,"correlation":4)"),
      KinetoCall("cudaStreamSynchronize", 50, 5),
      KinetoWork("cuda_sync", "Stream Sync", 50, R"("stream":24,"correlation":5)"),
      KinetoCall("cudaDeviceSynchronize", 60, 6),
      KinetoWork("cuda_sync", "Context Sync", 60, R"("stream":-1,"correlation":6)"),
  });
  ASSERT_EQ(trace.tracks.size(), 2);
  EXPECT_EQ(trace.tracks[1].description.kind(), v1::TRACK_KIND_SYNC);
  EXPECT_EQ(trace.tracks[1].description.thread(), 9);
  Texts syncs;
  for (const Slice& sync : trace.tracks[1].slices) {
    syncs.push_back(Format("{} {} {} {} {}", trace.NameOf(sync), sync.end_ns(), sync.link,
                           sync.value, sync.object));
  }
  EXPECT_EQ(syncs, (Texts{"Event record 10000 1 20 19", "Stream wait 20000 2 24 19",
                          "Event sync 40000 4 0 19", "Stream sync 50000 5 24 0"}));
}

TEST(KinetoTest, GivesWorkToTheProcessThatLaunchedIt) {
  const Trace trace = ImportKineto({
      KinetoWork("kernel", "graph node a", 15, R"("correlation":1)"),
      KinetoWork("kernel", "graph node b", 16, R"("correlation":1)"),
      KinetoWork("kernel", "later", 25, R"("correlation":1)"),
      KinetoCall("cudaGraphLaunch", 10, 1),
      KinetoCall("cudaLaunchKernel", 20, 1, 0, R"("pid":11,"tid":11)"),
  });
  EXPECT_EQ(ImportedSlice(trace, "graph node a").link, 1);
  EXPECT_EQ(ImportedSlice(trace, "graph node b").link, 1);
  const Slice later = ImportedSlice(trace, "later");
  EXPECT_EQ(later.link, (uint64_t{1} << 32) + 1);
  EXPECT_EQ(later.link, ImportedSlice(trace, "cudaLaunchKernel").link);
  EXPECT_EQ(trace.processes[trace.TrackOf(later).process()].pid(), 11);
}

TEST(KinetoTest, KeepsAMergedFilesRanksApart) {
  const Trace trace = ImportKineto({
      KinetoWork("kernel", "a", 1, R"("device":0,"correlation":1,"rank":0)"),
      KinetoWork("kernel", "b", 1, R"("device":0,"correlation":1,"rank":5)"),
  });
  const Slice a = ImportedSlice(trace, "a");
  const Slice b = ImportedSlice(trace, "b");
  EXPECT_NE(a.link, b.link);
  EXPECT_NE(trace.TrackOf(a).gpu(), trace.TrackOf(b).gpu());
  EXPECT_EQ(trace.processes[trace.TrackOf(b).process()].rank(), 5);
}

TEST(KinetoTest, CountsTheUnreadableAndNotesTheIgnored) {
  const Trace trace = ImportKineto({
      KinetoWork("kernel", "bad JSON", 1, R"("bandwidth":N/A)"),
      KinetoEvent("kernel", "backwards", 5, -1),
      R"({"ph":"X","cat":"cpu_op","name":"timeless"})",
      "{}",
      KinetoWork("cuda_profiler_range", "counters", 1, ""),
      R"({"ph":"i","name":"mark"})",
      R"({"ph":"f","cat":"ac2g"})",
      KinetoEvent("cpu_op", "caf\xe9", 1, 1),
  });
  const std::map<std::string, uint64_t> losses = {
      {"invalid timestamps", 2}, {"malformed JSON", 1}, {"no event type (ph)", 1}};
  EXPECT_EQ(trace.losses, losses);
  ASSERT_EQ(trace.notes.size(), 2);
  EXPECT_TRUE(Mentions(trace.notes[0], "no kernels"));
  EXPECT_EQ(trace.notes[1], "Not imported: cuda_profiler_range (1), instants and counters (1).");
  EXPECT_EQ(ImportedSlice(trace, "caf\uFFFD").duration_ns, 1000);
  EXPECT_EQ(trace.origin.start_unix_ns(), 0);
}

TEST(KinetoTest, ReadsATraceOfNothing) {
  const Trace trace = Must(ImportBytes(R"({"schemaVersion":1,"traceEvents":[]})"));
  EXPECT_TRUE(trace.tracks.empty() && trace.ending);
}

TEST(KinetoTest, AnswersDamageWithARefusalOrASoundReport) {
  constexpr std::string_view kBytes = "{}[]\",:\\-.e09 \xff";
  std::mt19937 random(1);
  const Scratch scratch;
  for (int round = 0; round < 300; ++round) {
    std::string text(kWholeKinetoTrace);
    for (int i = 0; i < 3; ++i) text[random() % text.size()] = kBytes[random() % kBytes.size()];
    const std::string path = scratch.Write("file", text);
    const Status status = ConvertToReport(path, "file");
    EXPECT_TRUE(status.ok() ? LoadTrace(path).ok() : !status.message().empty()) << text;
    EXPECT_EQ(ListDirectory(scratch.root()), Texts{"file"});
  }
}

}  // namespace
}  // namespace warpline::server
