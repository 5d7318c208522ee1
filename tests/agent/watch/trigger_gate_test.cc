#include "agent/watch/trigger_gate.h"

#include <gtest/gtest.h>

namespace warpline::agent {
namespace {

// Times are in seconds. The rule keeps 2 before and 1 after, and rests for the default 60.
class TriggerGateTest : public testing::Test {
 protected:
  void UseRule(bool on_range) {
    v1::WatchRule rule;
    if (on_range) rule.mutable_slow_range();
    rule.set_before_ns(2 * kSecond);
    rule.set_after_ns(kSecond);
    gate_.emplace(rule);
    v1::WatchRule::Level level;
    level.set_threshold(30);
    level.set_for_ns(2 * kSecond);
    level_.emplace(level);
    ranges_.TakeForWarm(1);
    ranges_.TakeForWarm(2);
  }

  void Pass() {
    for (const Episode& episode : std::exchange(episodes_, {})) gate_->Add(episode);
  }

  void Range(uint32_t pid, int64_t start, int64_t end, bool open = false) {
    ranges_.Add({pid, start * kSecond, end * kSecond, open}, open, &episodes_);
    Pass();
  }

  // Readings of 100 ms, which take `values` in turn. Returns how many reports they gave.
  int Read(int seconds, const std::vector<double>& values, bool followed = true) {
    int reports = 0;
    for (int i = 0; i < seconds * 10; ++i, now_ns_ += kSecond / 10) {
      const double value = values[i % values.size()];
      level_->Add({0, GaugeId::kGpuActive, now_ns_, kSecond / 10, value}, followed, &episodes_);
      Pass();
      reports += static_cast<int>(!Close().empty());
    }
    return reports;
  }

  // The window, or nothing.
  std::vector<int64_t> Close() {
    const std::optional<TriggerGate::Capture> capture = gate_->capture();
    if (!capture) return {};
    gate_->Close(capture->end_ns);
    return {capture->start_ns / kSecond, capture->end_ns / kSecond};
  }

  using Window = std::vector<int64_t>;
  std::optional<TriggerGate> gate_;
  SlowRangeCondition ranges_{kSecond};
  std::optional<LevelCondition> level_;
  std::vector<Episode> episodes_;
  int64_t now_ns_ = 100 * kSecond;
};

TEST_F(TriggerGateTest, AnOpenRangeFiresOnceAndItsWindowFollowsItsEnd) {
  UseRule(true);
  Range(1, 100, 102, true);
  Range(1, 100, 103, true);
  Range(1, 100, 105);
  EXPECT_EQ(Close(), (Window{98, 106}));
  EXPECT_EQ(gate_->suppressed(), 0);
  Range(1, 160, 165);
  EXPECT_EQ(Close(), Window());
  Range(1, 165, 167);
  EXPECT_EQ(Close(), (Window{163, 168}));
  EXPECT_EQ(gate_->suppressed(), 1);
}

TEST_F(TriggerGateTest, RanksThatHangTogetherGiveOneReport) {
  UseRule(true);
  for (const uint32_t pid : {1, 2}) Range(pid, 100, 102, true);
  EXPECT_EQ(Close(), (Window{98, 112}));
  for (const uint32_t pid : {1, 2}) Range(pid, 100, 9000, true);
  EXPECT_EQ(Close(), Window());
  EXPECT_EQ(gate_->suppressed(), 1);
}

TEST_F(TriggerGateTest, AHangThatBeginsDuringTheRestIsReportedAfterIt) {
  UseRule(true);
  Range(1, 100, 102);
  Close();
  Range(1, 110, 120, true);
  EXPECT_EQ(Close(), Window());
  Range(1, 110, 163, true);
  EXPECT_EQ(Close(), (Window{108, 173}));
}

TEST_F(TriggerGateTest, AHangThatBeginsInTheWindowOfASlowRangeGetsItsOwnReport) {
  UseRule(true);
  Range(1, 100, 102);
  Range(1, 102, 104, true);
  EXPECT_EQ(Close(), (Window{98, 103}));
  Range(1, 102, 163, true);
  EXPECT_EQ(Close(), (Window{100, 173}));
  EXPECT_EQ(gate_->suppressed(), 0);
}

TEST_F(TriggerGateTest, WarmUpIsExcusedOnceAndNotForEver) {
  UseRule(true);
  Range(3, 100, 200, true);
  Range(3, 100, 300);
  Range(4, 100, 699, true);
  EXPECT_EQ(Close(), Window());
  Range(4, 100, 700, true);
  EXPECT_EQ(Close(), (Window{98, 710}));
  Range(3, 800, 802);
  EXPECT_EQ(Close(), (Window{798, 803}));
}

TEST_F(TriggerGateTest, ALevelFiresOnEnteringAndAgainOnlyAfterLeaving) {
  UseRule(false);
  EXPECT_EQ(Read(300, {0}, false), 0);
  EXPECT_EQ(Read(1, {0}) + Read(1, {90}) + Read(1, {0}) + Read(10, {0, 100}), 0);
  EXPECT_EQ(Read(300, {0, 40}), 1);
  EXPECT_EQ(Read(1, {90}) + Read(3, {0}), 1);
  EXPECT_EQ(Read(1, {90}) + Read(3, {0}) + Read(1, {90}), 0);
  EXPECT_EQ(gate_->suppressed(), 1);
}

}  // namespace
}  // namespace warpline::agent
