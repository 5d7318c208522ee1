#include <sqlite3.h>

#include <bit>

#include "common/text.h"
#include "tests/server/formats/imported.h"

namespace warpline::server {
namespace {

// In `sql`, P1 and P2 stand for two processes' global ids, and "P1 + 7" for a thread's.
std::string NsysExport(const Scratch& scratch, std::string sql) {
  for (const int pid : {1, 2}) {
    for (size_t at = 0; (at = sql.find(Format("P{}", pid))) != std::string::npos;) {
      sql.replace(at, 2, std::to_string((int64_t{1} << 48) + (int64_t{100} * pid << 24)));
    }
  }
  std::string path = scratch.Path("an export?%.sqlite");
  sqlite3* handle = nullptr;
  sqlite3_open(path.c_str(), &handle);
  sql.insert(0, "PRAGMA synchronous = OFF; CREATE TABLE StringIds (id, value);");
  EXPECT_EQ(sqlite3_exec(handle, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
      << sqlite3_errmsg(handle);
  sqlite3_close(handle);
  return path;
}

Trace ImportNsys(std::string sql) { return Must(ImportFile(NsysExport({}, std::move(sql)))); }

TEST(NsysSqliteTest, ReadsWorkAndCallsByColumnName) {
  const Trace trace = ImportNsys(R"sql(
    INSERT INTO StringIds VALUES (1, 'add(int, int)'), (2, 'add'), (3, 'cudaLaunchKernel_v7000'),
      (4, 'cuMemAlloc_v2'), (5, 'worker'), (6, 'read');
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (shortName, end, start, globalPid, correlationId,
      demangledName, deviceId, contextId, streamId, gridX, blockY, dynamicSharedMemory);
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (2, 90, 70, P1, 21, 1, 0, 2, 13, 4, 8, 64),
      (2, 0, 70, P1, 22, 1, 0, 2, 13, 4, 8, 64), (2, 90, NULL, P1, 23, 1, 0, 2, 13, 4, 8, 64);
    CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, globalPid, bytes, copyKind, srcKind, dstKind);
    INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (1, 2, P1, 5000000000, 1, 0, 2),
      (3, 4, P1, 1, 99, 7, NULL);
    CREATE TABLE CUPTI_ACTIVITY_KIND_MEMSET (start, end, globalPid, value, bytes, memKind);
    INSERT INTO CUPTI_ACTIVITY_KIND_MEMSET VALUES (5, 6, P1, 255, 4, 2);
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, eventClass, globalTid, correlationId,
      nameId, returnValue);
    INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (50, 60, 0, P1 + 7, 21, 3, 0),
      (50, 60, 67, P1 + 7, 21, 3, 0), (-9, 3, 1, P2 + 8, 21, 4, 2);
    CREATE TABLE OSRT_API (start, end, eventClass, globalTid, nameId);
    INSERT INTO OSRT_API VALUES (0, 0, 31, P1 + 7, 6), (10, 20, 27, P1 + 7, 6);
    CREATE TABLE PROCESSES (globalPid, name);
    INSERT INTO PROCESSES VALUES (P1, 'app'), (1, 'systemd');
    CREATE TABLE ThreadNames (nameId, globalTid);
    INSERT INTO ThreadNames VALUES (5, P1 + 7);)sql");
  const Slice kernel = ImportedSlice(trace, "add(int, int)");
  EXPECT_EQ(kernel.start_ns - trace.origin.start_ns(), 70);
  EXPECT_EQ(kernel.duration_ns, 20);
  EXPECT_EQ(trace.LabelOf(kernel).launch().ShortDebugString(),
            "grid_x: 4 block_y: 8 dynamic_shared_bytes: 64");
  EXPECT_EQ(trace.TrackOf(kernel).ShortDebugString(),
            "kind: TRACK_KIND_STREAM gpu: 0 stream: 13 context: 2");
  EXPECT_EQ(trace.losses.at("invalid timestamps"), 2);

  const Slice call = ImportedSlice(trace, "cudaLaunchKernel");
  EXPECT_EQ(call.link, kernel.link);
  EXPECT_EQ(trace.TrackOf(call).thread(), 7);
  EXPECT_EQ(trace.TrackOf(call).name(), "worker");
  const Slice early = ImportedSlice(trace, "cuMemAlloc_v2");
  EXPECT_EQ(early.start_ns - trace.origin.start_ns(), -9);
  EXPECT_EQ(early.link, (uint64_t{1} << 32) + 21);
  EXPECT_EQ(early.value, 2);
  EXPECT_EQ(trace.KindOf(ImportedSlice(trace, "read")), v1::SLICE_KIND_OS_CALL);
  ASSERT_EQ(trace.processes.size(), 2);
  EXPECT_EQ(trace.processes[0].ShortDebugString(), R"(pid: 100 name: "app")");

  const Slice copy = ImportedSlice(trace, "[CUDA memcpy Host-to-Device]");
  EXPECT_EQ(copy.value, 5'000'000'000);
  EXPECT_EQ(trace.LabelOf(copy).transfer().source(), v1::MEMORY_KIND_PAGEABLE);
  EXPECT_EQ(trace.LabelOf(copy).transfer().destination(), v1::MEMORY_KIND_DEVICE);
  EXPECT_EQ(trace.LabelOf(ImportedSlice(trace, "[CUDA memcpy Unknown]")).transfer().ByteSizeLong(),
            0);
  EXPECT_EQ(ImportedSlice(trace, "[CUDA memset]").value, 4);
}

TEST(NsysSqliteTest, TellsApartGpusThatEachProcessCallsZero) {
  const Trace trace = ImportNsys(R"(
    CREATE TABLE TARGET_INFO_GPU (id, name, uuid, cuDevice);
    INSERT INTO TARGET_INFO_GPU VALUES (0, 'A', 'aa', 1), (1, 'B', 'bb', 0), (2, 'Idle', 'cc', 2);
    CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
    INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (0, 0, 200);
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, deviceId);
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1, 2, P1, 0), (1, 2, P2, 0);)");
  ASSERT_EQ(trace.gpus.size(), 2);
  EXPECT_EQ(trace.gpus[0].ShortDebugString(), R"(uuid: "GPU-bb" name: "B" ordinal: 0)");
  EXPECT_EQ(trace.gpus[1].ShortDebugString(), R"(id: 1 uuid: "GPU-aa" name: "A" ordinal: 1)");
}

TEST(NsysSqliteTest, PutsSyncsOnTheThreadsThatMadeThem) {
  const Trace trace = ImportNsys(R"(
    INSERT INTO StringIds VALUES (1, 'call'), (2, 'cudaEventQuery_v3020');
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS
      SELECT column1 AS start, column1 + 1 AS end, column1 AS correlationId, P1 + 7 AS globalTid,
             1 + (column1 = 7) AS nameId FROM (VALUES (1), (2), (3), (4), (5), (6), (7));
    CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (correlationId, globalPid, streamId, eventId);
    INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES (1, P1, 20, 19);
    CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (correlationId, globalPid, syncType, streamId,
      eventId);
    INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (2, P1, 2, 24, 19),
      (3, P1, 1, 4294967295, 19), (4, P1, 3, 24, 4294967295), (5, P1, 4, 4294967295, 4294967295),
      (6, P1, 1, 4294967295, 4294967295), (7, P1, 1, 4294967295, 19);)");
  ASSERT_EQ(trace.tracks.size(), 2);
  Texts syncs;
  for (const Slice& sync : trace.tracks[1].slices) {
    syncs.push_back(Format("{} {} {} {}", trace.NameOf(sync), sync.link, sync.value, sync.object));
  }
  EXPECT_EQ(syncs, (Texts{"Event record 1 20 19", "Stream wait 2 24 19", "Event sync 3 0 19",
                          "Stream sync 4 24 0"}));
}

TEST(NsysSqliteTest, ReadsEveryKindOfNvtx) {
  const Trace trace = ImportNsys(R"(
    INSERT INTO StringIds VALUES (1, 'registered');
    CREATE TABLE NVTX_EVENTS (start, end, eventType, text, textId, globalTid, domainId, doubleValue);
    INSERT INTO NVTX_EVENTS VALUES
      (5, NULL, 59, 'open', NULL, P1 + 7, 0, NULL), (10, 20, 59, NULL, 1, P1 + 7, 1, 2.5),
      (15, 90, 60, 'async', NULL, P2 + 8, 1, NULL), (30, NULL, 34, 'mark', NULL, P1 + 7, 0, NULL),
      (0, NULL, 75, 'NCCL', NULL, P1 + 9, 1, NULL), (0, NULL, 39, 'loader', NULL, P1 + 7, 0, NULL);
    )");
  const Slice registered = ImportedSlice(trace, "registered");
  EXPECT_EQ(trace.FullNameOf(trace.LabelOf(registered)), "NCCL:registered");
  EXPECT_EQ(std::bit_cast<double>(registered.value), 2.5);
  EXPECT_EQ(trace.TrackOf(registered).name(), "loader");
  EXPECT_EQ(trace.LabelOf(ImportedSlice(trace, "async")).annotation().ShortDebugString(),
            "start_end: true");
  EXPECT_EQ(trace.KindOf(ImportedSlice(trace, "mark")), v1::SLICE_KIND_MARK);
  const Slice open = ImportedSlice(trace, "open");
  EXPECT_EQ(open.duration_ns, 85);
  EXPECT_TRUE(trace.LabelOf(open).annotation().unfinished());
  EXPECT_TRUE(trace.losses.empty());
}

TEST(NsysSqliteTest, KeepsTheCommandAndDropsTheEnvironment) {
  const Trace trace = ImportNsys(R"(
    PRAGMA journal_mode = WAL;
    INSERT INTO StringIds VALUES (1, 'TOKEN=secret');
    CREATE TABLE TARGET_INFO_SYSTEM_ENV (name, value);
    INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES ('Hostname', 'node'), ('DeviceEnvironment', 'secret');
    CREATE TABLE META_DATA_CAPTURE (name, value);
    INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ARGUMENT_10', 'c'), ('PROCESS_0:COMMAND', 'a'),
      ('PROCESS_0:ARGUMENT_9', 'b'), ('PROCESS_0:ENVIRONMENT_VARIABLE', 'secret');
    CREATE TABLE TARGET_INFO_SESSION_START_TIME AS SELECT 1759564038288633444 AS utcEpochNs;
    CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS SELECT 1 AS start;
    CREATE TABLE COMPOSITE_EVENTS AS SELECT 1 AS start;)");
  EXPECT_EQ(Join(trace.origin.command(), " "), "a b c");
  EXPECT_EQ(trace.origin.host(), "node");
  EXPECT_EQ(trace.origin.tool(), "Nsight Systems");
  EXPECT_EQ(trace.origin.start_unix_ns(), 1759564038288633444);
  EXPECT_FALSE(Mentions(trace.origin.DebugString() + Join(trace.strings, " "), "secret"));
  ASSERT_EQ(trace.notes.size(), 3);
  EXPECT_TRUE(Mentions(trace.notes[0], "--cuda-graph-trace=node"));
  EXPECT_EQ(trace.notes[2], "Not imported: CPU samples (1).");
}

TEST(NsysSqliteTest, RunsNothingThatTheFileDefines) {
  const Trace trace = ImportNsys(R"(
    CREATE VIEW CUPTI_ACTIVITY_KIND_KERNEL AS
      WITH RECURSIVE endless (start) AS (SELECT 1 UNION ALL SELECT start + 1 FROM endless)
      SELECT start FROM endless WHERE start < 0;
    CREATE TABLE CUPTI_ACTIVITY_KIND_MEMSET (start, end, bytes AS (start + 41), "a""b");
    INSERT INTO CUPTI_ACTIVITY_KIND_MEMSET VALUES (1, 2, 3);)");
  EXPECT_TRUE(ImportedSlices(trace, v1::SLICE_KIND_KERNEL).empty());
  EXPECT_EQ(ImportedSlice(trace, "[CUDA memset]").value, 0);
}

TEST(NsysSqliteTest, RefusesATableThatYieldsMoreThanTheFileHolds) {
  const std::string sql = Format(
      R"(WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
         INSERT INTO StringIds SELECT i, '' FROM n;
         ALTER TABLE StringIds ADD COLUMN padding DEFAULT '{}';)",
      std::string(10000, 'x'));
  EXPECT_TRUE(Fails(ImportFile(NsysExport({}, sql)), Code::kDataLoss, "has room for"));
}

TEST(NsysSqliteTest, RefusesADamagedPage) {
  std::string bytes = Must(ReadFile(NsysExport({}, "INSERT INTO StringIds VALUES (1, 'a');")));
  constexpr size_t kSecondPage = 4096;
  bytes.at(kSecondPage) = '\xff';
  EXPECT_TRUE(Fails(ImportBytes(bytes), Code::kDataLoss, "the database is damaged"));
}

}  // namespace
}  // namespace warpline::server
