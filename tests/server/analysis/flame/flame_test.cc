#include "server/analysis/flame/flame.h"

#include <random>
#include <set>

#include "common/report/names.h"
#include "tests/support/cpu_report.h"

namespace warpline::server::flame {
namespace {

using TimeByPath = std::map<std::string, double>;

v1::Flame FlameOf(const Trace& trace, const v1::GetFlameRequest& request = {},
                  size_t max_nodes = FlameBuilder::kMaxNodes) {
  FlameBuilder builder(request);
  Must(builder.Add(trace));
  return std::move(builder).Finish(max_nodes);
}

// The nodes' values in `column` that are not 0, by paths such as "/main/work".
TimeByPath ByPath(const v1::Flame& flame, const google::protobuf::RepeatedField<double>& column) {
  Texts paths = {""};
  TimeByPath times;
  for (int node = 1; node < column.size(); ++node) {
    const v1::NamedFrame& frame = flame.frames(static_cast<int>(flame.nodes().frame(node)));
    paths.push_back(paths.at(flame.nodes().parent(node)) + "/" + frame.name());
    if (column[node] > 0) times[paths.back()] += column[node];
  }
  return times;
}
TimeByPath SelfTimes(const v1::Flame& flame) { return ByPath(flame, flame.nodes().self_ns()); }

struct PlainSample {
  uint32_t thread;
  int64_t ns;
  std::vector<TestFrame> frames;
};

// Few names, so that stacks share callers and recurse.
std::vector<PlainSample> AddRandomSamples(TestReport* report) {
  std::mt19937 random(7);
  const uint32_t process = AddProcess(report, 9, "app");
  std::array threads = {TestThread(report, process, 1), TestThread(report, process, 2)};
  std::vector<PlainSample> samples(400);
  int64_t now_ns = 0;
  for (PlainSample& sample : samples) {
    sample = {static_cast<uint32_t>(1 + random() % 2), static_cast<int64_t>(1 + random() % 9), {}};
    for (size_t depth = 1 + random() % 6; depth > 0; --depth) {
      const char name = "abcP"[random() % 4];
      sample.frames.push_back(
          {{name}, name == 'P' ? "p.py" : "", static_cast<uint32_t>(1 + random() % 2)});
    }
    threads[sample.thread - 1].Samples({now_ns, now_ns + sample.ns}, sample.frames, sample.ns);
    now_ns += sample.ns;
  }
  return samples;
}

struct PlainFlame {
  PlainFlame(const std::vector<PlainSample>& samples, const v1::GetFlameRequest& request) {
    for (const PlainSample& sample : samples) {
      const auto ns = static_cast<double>(sample.ns);
      Texts names;
      for (const TestFrame& frame : sample.frames) names.push_back(frame.name);
      if (request.python_only() && std::count(names.begin(), names.end(), "P") > 0) {
        std::erase_if(names, [](const std::string& name) { return name != "P"; });
      }
      function_self[names.back()] += ns;
      for (const std::string& name : std::set(names.begin(), names.end())) {
        function_total[name] += ns;
      }
      if (request.bottom_up()) std::reverse(names.begin(), names.end());
      if (request.by_thread()) {
        names.insert(names.begin(), {"app (pid 9)", Format("Thread (tid {})", sample.thread)});
      }
      std::string path;
      for (const std::string& name : names) total[path += "/" + name] += ns;
      self[path] += ns;
    }
  }

  TimeByPath total, self, function_total, function_self;
};

TEST(Flame, EveryShapeOfTreeAgreesWithAddingUpEachSample) {
  TestReport report;
  const std::vector<PlainSample> samples = AddRandomSamples(&report);
  const Trace trace = report.FinishAndLoad();
  for (int shape = 0; shape < 16; ++shape) {
    SCOPED_TRACE(shape);
    v1::GetFlameRequest request;
    request.set_bottom_up((shape & 1) != 0);
    request.set_by_thread((shape & 2) != 0);
    request.set_python_only((shape & 4) != 0);
    request.set_by_line((shape & 8) != 0);
    const PlainFlame plain(samples, request);
    const v1::Flame flame = FlameOf(trace, request);
    EXPECT_EQ(ByPath(flame, flame.nodes().total_ns()), plain.total);
    EXPECT_EQ(SelfTimes(flame), plain.self);
    EXPECT_EQ(flame.omitted_below_ns(), 0);
    TimeByPath total, self;
    for (const v1::Flame::Function& function : flame.functions()) {
      const std::string& name = flame.frames(static_cast<int>(function.frame())).name();
      total[name] += function.total_ns();
      if (function.self_ns() > 0) self[name] += function.self_ns();
    }
    EXPECT_EQ(self, plain.function_self);
    EXPECT_EQ(flame.functions_size(), request.by_line() ? 8 : 4);
    if (request.by_line()) continue;
    EXPECT_EQ(total, plain.function_total);

    const v1::Flame pruned = FlameOf(trace, request, 30);
    const TimeByPath kept = ByPath(pruned, pruned.nodes().total_ns());
    EXPECT_EQ(kept.size(), 29);
    for (const auto& [path, ns] : plain.total) {
      EXPECT_TRUE(kept.contains(path) ? kept.at(path) == ns : ns < pruned.omitted_below_ns());
    }
    for (const auto& [path, ns] : SelfTimes(pruned)) EXPECT_EQ(ns, plain.self.at(path));
  }
}

TEST(Flame, BlockedTimeCountsOnceAndAStackWins) {
  TestReport report;
  TestThread thread(&report, AddProcess(&report, 9, "app"), 9);
  thread.Running({0, 10});
  thread.Samples({0, 10}, {{"main"}}, 10);
  thread.Blocked({10, 50});
  thread.OsCall({5, 40}, "read", {{"main"}});
  thread.Blocked({50, 70}, {{"main"}, {"wait"}});
  thread.OsCall({55, 77}, "poll");
  thread.Preempted({80, 90});
  thread.OsCall({80, 90}, "write", {{"main"}});
  const Trace trace = report.FinishAndLoad();
  v1::GetFlameRequest request;
  request.set_time(v1::FLAME_TIME_BLOCKED);
  TimeByPath wanted = {
      {"/main/read", 30}, {"/[no stack]", 10}, {"/main/wait", 20}, {"/[no stack]/poll", 7}};
  EXPECT_EQ(SelfTimes(FlameOf(trace, request)), wanted);
  request.set_time(v1::FLAME_TIME_BOTH);
  wanted["/main"] = 10;
  EXPECT_EQ(SelfTimes(FlameOf(trace, request)), wanted);
}

TEST(Flame, FiltersCutBlockedTimeAndChooseSamples) {
  TestReport report;
  const uint32_t stream = report.AddStream();
  for (const int64_t ns : {10, 40, 90}) report.Add(stream, report.Kernel("k"), ns, ns + 10);
  TestThread runner(&report, AddProcess(&report, 5, "a"), 5);
  runner.Samples({0, 110}, {{kIncompleteStackName}, {"run"}}, 10);
  runner.Range({30, 60}, "step");
  TestThread sleeper(&report, AddProcess(&report, 6, "b"), 6);
  sleeper.Blocked({0, 110}, {{"sleep"}});
  sleeper.Range({35, 52}, "step");
  const Trace trace = report.FinishAndLoad();
  v1::GetFlameRequest request;
  request.set_time(v1::FLAME_TIME_BOTH);
  const auto expect = [&](double running, double blocked) {
    const v1::Flame flame = FlameOf(trace, request);
    EXPECT_EQ(SelfTimes(flame)["/[incomplete stack]/run"], running);
    EXPECT_EQ(SelfTimes(flame)["/sleep"], blocked);
    EXPECT_EQ(flame.incomplete_samples(), running / 10);
  };
  expect(110, 110);
  request.set_gpu_idle_only(true);
  expect(60, 60);
  request.mutable_filter()->set_end_ns(75);
  expect(40, 45);
  request.mutable_filter()->set_range("step");
  expect(20, 7);
  request.add_threads(6);
  expect(0, 7);
  request.mutable_filter()->add_pids(5);
  expect(0, 0);
  EXPECT_TRUE(Mentions(FlameOf(trace, request).notes(0), "passes the filters"));
  request.add_threads(77);
  EXPECT_TRUE(Fails(FlameBuilder(request).Add(trace), Code::kNotFound, "no thread 77"));
}

TEST(Flame, ABaselineMatchesWhereverItRanAndWhateverItsLines) {
  const auto record = [](const std::string& directory, uint32_t line, const char* only) {
    v1::Origin origin;
    origin.set_directory(directory);
    TestReport report(origin);
    TestThread thread(&report, AddProcess(&report, static_cast<int32_t>(line), "app"), line);
    const TestFrame main = {"main", "", 0, directory + "/bin/app"};
    thread.Samples({0, line}, {main, {"step", directory + "/t.py", line}}, 1);
    thread.Samples({50, 51}, {main, {"step", directory + "/t.py", 99}, {only}}, 1);
    return report.FinishAndLoad();
  };
  v1::GetFlameRequest request;
  request.set_baseline("old");
  request.add_threads(20);
  FlameBuilder builder(request);
  Must(builder.Add(record("/new", 20, "added")));
  Must(builder.AddBaseline(record("/old", 30, "gone")));
  const v1::Flame flame = std::move(builder).Finish();
  EXPECT_EQ(flame.nodes().parent_size(), 5);
  EXPECT_EQ(SelfTimes(flame), (TimeByPath{{"/main/step", 20}, {"/main/step/added", 1}}));
  EXPECT_EQ(ByPath(flame, flame.nodes().baseline_self_ns()),
            (TimeByPath{{"/main/step", 30}, {"/main/step/gone", 1}}));
  const v1::NamedFrame& step = flame.frames(static_cast<int>(flame.functions(0).frame()));
  EXPECT_EQ(Format("{}:{}", step.file(), step.line()), "/new/t.py:20");
}

TEST(Flame, ADeepStackOfLongNamesFitsAReply) {
  TestReport report;
  std::vector<TestFrame> frames(100'000, {"again"});
  for (size_t i = 0; i < 3000; ++i) {
    frames[i * 2] = {std::to_string(i) + std::string(2000, 'n'), std::string(900, 'f'), 1,
                     std::string(900, 'm')};
  }
  TestThread(&report, AddProcess(&report, 9, "app"), 9).Samples({0, 5}, frames, 1);
  const Trace trace = report.FinishAndLoad();
  v1::GetFlameRequest request;
  for (const bool bottom_up : {false, true}) {
    request.set_bottom_up(bottom_up);
    const v1::Flame flame = FlameOf(trace, request);
    EXPECT_LT(flame.ByteSizeLong(), 4'000'000);
    EXPECT_GT(flame.omitted_below_ns(), 0);
    EXPECT_EQ(flame.functions(0).total_ns(), 5);
  }
}

}  // namespace
}  // namespace warpline::server::flame
