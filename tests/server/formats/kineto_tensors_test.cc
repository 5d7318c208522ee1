#include <algorithm>
#include <map>

#include "common/text.h"
#include "tests/server/formats/imported.h"

namespace warpline::server {
namespace {

struct TorchBlock {
  double ts = 1;
  int64_t bytes = 512;
  int64_t allocated = 512;
  int64_t reserved = 2048;
  int thread = 9;
  int device = 0;
  int type = 1;
  int pid = 9;
  std::string_view name = "[memory]";
};

std::string TorchBlockEvent(const TorchBlock& block) {
  return Format(R"({{"ph":"i","cat":"cpu_instant_event","name":"{}","pid":{},"tid":{},"ts":{},)"
                R"("args":{{"Total Reserved":{},"Total Allocated":{},"Bytes":{},{})"
                R"("Device Id":{},"Device Type":{}}}}})",
                block.name, block.pid, block.thread, block.ts, block.reserved, block.allocated,
                block.bytes, block.name == "[memory]" ? R"("Addr":128184607182336,)" : "",
                block.device, block.type);
}

Trace ImportTorchBlocks(const std::vector<TorchBlock>& blocks, Texts events = {}) {
  for (const TorchBlock& block : blocks) events.push_back(TorchBlockEvent(block));
  events.emplace_back(R"({"ph":"X","cat":"kernel","name":"k","pid":0,"tid":7,"ts":1,"dur":1,)"
                      R"("args":{"device":0}})");
  return Must(ImportBytes("[" + Join(events, ",") + "]"));
}

// In order of time: "NS THREAD NAME VALUE", and for a reservation what is allocated too.
Texts ToldOfTorchBlocks(const Trace& trace) {
  std::vector<Slice> slices;
  for (const Track& track : trace.tracks) {
    if (track.description.kind() != v1::TRACK_KIND_TENSORS) continue;
    slices.insert(slices.end(), track.slices.begin(), track.slices.end());
  }
  std::stable_sort(slices.begin(), slices.end(),
                   [](const Slice& a, const Slice& b) { return a.start_ns < b.start_ns; });
  Texts told;
  for (const Slice& slice : slices) {
    const bool reserves = trace.KindOf(slice) == v1::SLICE_KIND_RESERVATION;
    told.push_back(Format("{} {} {} {}{}", slice.start_ns, trace.TrackOf(slice).thread(),
                          trace.NameOf(slice), slice.value,
                          reserves ? Format(" {}", slice.object) : ""));
  }
  return told;
}

TEST(KinetoTensorsTest, StatesTheTotalsOnlyWhereTheyDoNotFollow) {
  const Trace trace = ImportTorchBlocks({
      {.ts = 3, .bytes = -512, .allocated = 1100, .thread = 10},
      {.ts = 1, .bytes = 512, .allocated = 612},
      {.ts = 2, .bytes = 1000, .allocated = 1612},
      {.ts = 4, .bytes = 3000, .allocated = 4100, .reserved = 8192},
      // A thread that the profiler did not see has freed 100.
      {.ts = 5, .bytes = -3000, .allocated = 1000, .reserved = 8192},
      {.ts = 6, .bytes = 9000, .allocated = 1000, .name = "[OutOfMemory]"},
      {.ts = 7, .bytes = 9000, .allocated = 1000, .name = "[OutOfMemory]"},
  });
  EXPECT_EQ(ToldOfTorchBlocks(trace),
            (Texts{"1000 9 Tensor allocation 512", "1000 9 Reservation 2048 612",
                   "2000 9 Tensor allocation 1000", "3000 10 Tensor release 512",
                   "4000 9 Tensor allocation 3000", "4000 9 Reservation 8192 4100",
                   "5000 9 Tensor release 3000", "5000 9 Reservation 8192 1000",
                   "6000 9 Failed tensor allocation 9000", "6000 9 Reservation 2048 1000",
                   "7000 9 Failed tensor allocation 9000"}));
  EXPECT_EQ(ImportedSlices(trace, v1::SLICE_KIND_RELEASE)[0].object, 128184607182336);
  EXPECT_EQ(trace.gpus.size(), 1);
  EXPECT_TRUE(trace.losses.empty() && trace.notes.empty());
}

TEST(KinetoTensorsTest, KeepsTheFilesOrderWithinAMicrosecond) {
  EXPECT_EQ(ToldOfTorchBlocks(ImportTorchBlocks(
                {{.thread = 10}, {.bytes = -512, .allocated = 0}, {.thread = 10}})),
            (Texts{"1000 10 Tensor allocation 512", "1000 10 Reservation 2048 512",
                   "1001 9 Tensor release 512", "1002 10 Tensor allocation 512"}));
}

TEST(KinetoTensorsTest, EachProcessAndGpuHasItsOwnTotals) {
  const Trace trace = ImportTorchBlocks({{.ts = 1},
                                         {.ts = 2, .allocated = 1024, .device = 3, .type = 6},
                                         {.ts = 3, .allocated = 1024, .pid = 20},
                                         {.ts = 4, .allocated = 1024}});
  Texts places;
  for (const Slice& slice : ImportedSlices(trace, v1::SLICE_KIND_RESERVATION)) {
    const v1::Track& track = trace.TrackOf(slice);
    places.push_back(
        Format("{} {}", trace.processes[track.process()].pid(), trace.gpus[track.gpu()].ordinal()));
  }
  EXPECT_EQ(places, (Texts{"9 0", "9 3", "20 0"}));
}

TEST(KinetoTensorsTest, CountsWhatItLeavesOutOrCannotRead) {
  const Trace trace =
      ImportTorchBlocks({{.device = -1, .type = 0},
                         {.type = 12},
                         {.ts = -1},
                         {.device = -1},
                         {.allocated = -5},
                         {.bytes = INT64_MIN},
                         {.bytes = -1, .name = "[OutOfMemory]"}},
                        {R"({"ph":"i","name":"[memory]","ts":1,"args":{"Device Type":"?"}})"});
  EXPECT_EQ(ToldOfTorchBlocks(trace), Texts());
  const std::map<std::string, uint64_t> losses = {
      {"invalid timestamps", 1},
      {"memory events with an invalid device, address, size or total", 5}};
  EXPECT_EQ(trace.losses, losses);
  EXPECT_EQ(
      trace.notes,
      Texts{"Not imported: CPU tensors' memory events (1), other devices' memory events (1)."});
}

TEST(KinetoTensorsTest, ReadsSizesAloneAsTracesOf2021HaveThem) {
  const Trace trace =
      ImportTorchBlocks({}, {R"({"ph":"i","name":"[memory]","pid":9,"tid":9,"ts":1,)"
                             R"("args":{"Device Type":1,"Device Id":0,"Bytes":-8}})"});
  EXPECT_EQ(ToldOfTorchBlocks(trace), Texts{"1000 9 Tensor release 8"});
}

}  // namespace
}  // namespace warpline::server
