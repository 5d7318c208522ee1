#include "agent/opencl/opencl_recorder.h"

#include <cstring>
#include <random>

#include "common/clock.h"
#include "common/text.h"
#include "tests/support/test_report.h"
#include "tests/support/wire_records.h"

namespace warpline::agent {
namespace {

// A driver whose clock has any origin and rate. Its calls take 6 µs, and it notes the time 1 µs in.
struct ModelDriver {
  uint64_t DeviceTime(int64_t host_ns) const {
    return origin_ns + host_ns + static_cast<int64_t>(drift * static_cast<double>(host_ns));
  }

  // By how much a command of 100 µs is misplaced.
  int64_t ErrorNs(int64_t called_ns, int64_t start_ns, int64_t seen_after_ns = 10 * kMillisecond) {
    const int64_t end_ns = start_ns + 100 * kMicrosecond;
    const int64_t seen_ns = end_ns + seen_after_ns;
    const DeviceClock::Command command = {
        .called_ns = called_ns,
        .returned_ns = blocks ? seen_ns : called_ns + 6 * kMicrosecond,
        .seen_ns = seen_ns,
        .queued_ns = tells_queued ? DeviceTime(holds_back ? start_ns - kMicrosecond
                                                          : called_ns + kMicrosecond)
                                  : 0,
        .start_ns = DeviceTime(start_ns),
        .end_ns = DeviceTime(end_ns)};
    const int64_t mapped_ns = clock.StartOf(command).value_or(-1);
    EXPECT_GE(mapped_ns, called_ns);
    EXPECT_LE(mapped_ns + static_cast<int64_t>(command.end_ns - command.start_ns), seen_ns);
    return std::abs(mapped_ns - start_ns);
  }

  int64_t origin_ns = 0;
  double drift = 0;
  bool blocks = false;
  bool tells_queued = true;
  // It notes the time only when the command can run.
  bool holds_back = false;
  DeviceClock clock;
};

constexpr int64_t kDeviceEpochNs = 1'800'000'000 * kSecond;

TEST(DeviceClock, FollowsAnyOriginAndDriftAndThenPlacesWorkThatWaitsLong) {
  for (const int64_t origin_ns : {kDeviceEpochNs, int64_t{0}, -kSecond / 2}) {
    for (const double drift : {-400e-6, -20e-6, 0.0, 20e-6, 400e-6}) {
      SCOPED_TRACE(Format("{} {}", origin_ns, drift));
      ModelDriver driver = {origin_ns, drift};
      int64_t now_ns = kSecond;
      for (; now_ns < 20 * kSecond; now_ns += 5 * kMillisecond) {
        ASSERT_LE(driver.ErrorNs(now_ns, now_ns + 20 * kMicrosecond), 6 * kMicrosecond);
      }
      EXPECT_LE(driver.ErrorNs(now_ns, now_ns + 2 * kSecond), 16 * kMicrosecond);
    }
  }
}

TEST(DeviceClock, RecoversAtOnceFromAStepEvenInABlockingCall) {
  for (const int64_t step_ns : {60 * kSecond, -60 * kSecond}) {
    ModelDriver driver = {.origin_ns = kDeviceEpochNs, .blocks = true};
    for (int64_t now_ns = kSecond; now_ns < 9 * kSecond; now_ns += kSecond) {
      if (now_ns == 5 * kSecond) driver.origin_ns += step_ns;
      EXPECT_EQ(driver.ErrorNs(now_ns, now_ns + 20 * kMicrosecond), kMicrosecond);
    }
  }
}

TEST(DeviceClock, IsNotMisledByCommandsThatTheDriverHeldBack) {
  for (const int64_t held_ns : {200 * kMicrosecond, 30 * kMillisecond, 5 * kSecond}) {
    ModelDriver driver = {.origin_ns = kDeviceEpochNs};
    EXPECT_EQ(driver.ErrorNs(kSecond, kSecond + 20 * kMicrosecond), kMicrosecond);
    driver.holds_back = true;
    for (int64_t now_ns = kSecond; now_ns < 1003 * kMillisecond; now_ns += kMillisecond) {
      EXPECT_EQ(driver.ErrorNs(now_ns, now_ns + held_ns), kMicrosecond) << held_ns;
    }
  }
}

TEST(DeviceClock, ManagesWithoutTheTimeOfQueueing) {
  ModelDriver driver = {.origin_ns = kDeviceEpochNs, .drift = -50e-6, .tells_queued = false};
  for (int64_t now_ns = kSecond; now_ns < 9 * kSecond; now_ns += 100 * kMillisecond) {
    EXPECT_LE(driver.ErrorNs(now_ns, now_ns + 20 * kMicrosecond, 5 * kMicrosecond),
              20 * kMicrosecond);
  }
}

class OpenClScript {
 public:
  explicit OpenClScript(const CaptureWindow& window = {})
      : recorder_(&report_.writer(), &tracks_, &layers_, window) {}

  template <typename Record>
  void Send(const Record& record, std::string_view text = "") {
    const std::string bytes = WireBytes(record, text);
    ASSERT_TRUE(recorder_.Dispatch(Record::kType, bytes.substr(0, sizeof record + text.size())));
  }
  void Enqueue(uint32_t correlation, int64_t called_ns) {
    Send(
        wire::OpenClEnqueued{
            .correlation = correlation, .called_ns = called_ns, .returned_ns = called_ns + 5},
        "k");
  }
  void End(uint32_t correlation, int64_t seen_ns, const std::array<uint64_t, 3>& times) {
    Send(wire::OpenClWork{.correlation = correlation,
                          .seen_ns = seen_ns,
                          .queued_ns = times[0],
                          .start_ns = times[1],
                          .end_ns = times[2]});
  }

  const OpenClRecorder& recorder() const { return recorder_; }
  server::Trace Finish() {
    recorder_.Finish();
    return report_.FinishAndLoad();
  }

 private:
  TestReport report_;
  v1::HostInfo host_;
  ProcessTracks tracks_{&report_.writer(), 0, "program"};
  LayerRecorder layers_{&report_.writer(), &tracks_, &host_};
  OpenClRecorder recorder_;
};

Texts OpenClTimesIn(const server::Trace& trace) {
  Texts times;
  for (const server::Track& track : trace.tracks) {
    for (const Slice& slice : track.slices) {
      times.push_back(Format("{}..{}", slice.start_ns, slice.end_ns()));
    }
  }
  return times;
}

TEST(OpenClRecorder, ACorrectionOfTheClockMakesNoOverlapAndChangesNoDuration) {
  OpenClScript script;
  script.Enqueue(1, 100);
  script.Enqueue(2, 110);
  script.End(1, 900, {5100, 5200, 5300});
  // It was seen 30 before it can have ended, by the first one's clock.
  script.End(2, 370, {5110, 5300, 5400});
  EXPECT_EQ(OpenClTimesIn(script.Finish()), (Texts{"200..300", "300..400"}));
}

TEST(OpenClRecorder, CountsEachCommandThatIsMissingByItsCause) {
  OpenClScript script({.stop_ns = 1000});
  for (uint32_t correlation = 1; correlation <= 8; ++correlation) script.Enqueue(correlation, 100);
  script.End(1, 900, {100, 200, 300});
  script.End(2, 2000, {100, 1200, 1300});
  script.End(3, 2000, {0, 0, 0});
  script.End(4, 2000, {100, 300, 200});
  script.Send(wire::OpenClWork{.correlation = 5, .outcome = wire::OpenClOutcome::kFailed});
  script.Send(wire::OpenClWork{.correlation = 6, .outcome = wire::OpenClOutcome::kTooMany});
  EXPECT_TRUE(script.recorder().awaits_work());
  const server::Trace trace = script.Finish();
  EXPECT_EQ(OpenClTimesIn(trace), Texts{"200..300"});
  Texts losses;
  for (const auto& [cause, count] : trace.losses) losses.push_back(Format("{} {}", count, cause));
  EXPECT_EQ(losses, (Texts{"1 OpenCL commands beyond the 262,144 that may be unfinished at once",
                           "2 OpenCL commands for which the driver gave no times",
                           "1 OpenCL commands that failed",
                           "2 OpenCL commands that had not ended when the recording did"}));
}

TEST(OpenClRecorder, GarbageStillGivesALoadableReport) {
  std::mt19937_64 random(1);
  OpenClScript script;
  const auto send = [&]<typename Record>(Record record) {
    std::array<uint64_t, sizeof record / 8> words{};
    for (uint64_t& word : words) word = random() >> random() % 64;
    std::memcpy(&record, words.data(), sizeof words);
    record.correlation = random() % 4;
    script.Send(record);
  };
  for (int i = 0; i < 5000; ++i) {
    send(wire::OpenClEnqueued{});
    send(wire::OpenClWork{});
    send(wire::OpenClSync{});
    send(wire::OpenClMemory{});
  }
  const server::Trace trace = script.Finish();
  EXPECT_FALSE(trace.tracks.empty());
  EXPECT_FALSE(trace.losses.empty());
}

}  // namespace
}  // namespace warpline::agent
