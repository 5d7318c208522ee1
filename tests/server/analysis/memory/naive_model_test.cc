// GetMemory on seeded random programs, against what each program itself knows.

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "common/text.h"
#include "server/analysis/memory/overview.h"
#include "tests/support/allocating_process.h"
#include "tests/support/cpu_report.h"

namespace warpline::server::memory {
namespace {

// Two processes on one GPU, whose ranges overlap in any way. Some blocks are older than the report.
class RandomAllocations {
 public:
  static constexpr int64_t kEndNs = 1000;
  struct Block {
    uint64_t bytes = 0;
    // Both are empty for an older one.
    std::string line;
    std::string ranges;
  };
  struct State {
    uint64_t Bytes() const {
      uint64_t bytes = 0;
      for (const auto& [place, block] : blocks) bytes += block.bytes;
      return bytes;
    }

    int64_t time_ns = 0;
    // By process and address.
    std::map<std::pair<uint32_t, uint64_t>, Block> blocks;
  };

  RandomAllocations(uint32_t seed, bool are_tensors) : random_(seed), are_tensors_(are_tensors) {
    for (uint32_t id = 0; id < 2; ++id) Start(id);
    int64_t time_ns = 1;
    for (uint32_t id = 0; time_ns < kEndNs - 20; time_ns += Below(3) == 0 ? 0 : 1 + Below(15)) {
      // Only one track can say in which order the events of one time came.
      if (time_ns != states.back().time_ns) {
        id = Below(2);
        thread_ = are_tensors ? 1 + Below(2) : 1;
      }
      Toggle(id, 1 + Below(12), time_ns);
    }
    for (uint32_t id = 0; id < 2; ++id) {
      // Unless the older block is released, the driver's events do not show it.
      Toggle(id, 1, kEndNs - 2 + id);
      processes_[id].Call({kEndNs}, "cudaDeviceSynchronize", 0);
    }
    trace = report_.FinishAndLoad(kEndNs);
  }

  const State& StateAt(int64_t time_ns) const {
    return *std::find_if(states.rbegin(), states.rend(),
                         [&](const State& state) { return state.time_ns <= time_ns; });
  }
  uint32_t Below(uint32_t limit) { return random_() % limit; }

  std::vector<State> states = {{}};
  Trace trace;

 private:
  struct Range {
    TimeWindow time;
    std::string name;
  };

  void Start(uint32_t id) {
    AllocatingProcess& process = processes_.emplace_back(&report_.writer(), 7 + id);
    process.Tensors(are_tensors_).Call({0}, "cudaSetDevice", 0);
    states[0].blocks[{id, 1}] = {500 + id};
    for (int64_t ns = Below(50); ns < kEndNs; ns += 1 + Below(80)) {
      const Range& range = ranges_[id].emplace_back(
          Range{{ns, ns + Below(200)}, std::string(1, static_cast<char>('a' + Below(3)))});
      process.Range(range.time, range.name);
    }
  }

  void Toggle(uint32_t id, uint64_t address, int64_t time_ns) {
    State state = {time_ns, states.back().blocks};
    if (const auto block = state.blocks.extract({id, address})) {
      const bool hides_size = !are_tensors_ && !block.mapped().line.empty() && Below(4) == 0;
      processes_[id].Release({time_ns, hides_size ? 0 : block.mapped().bytes, address, 0, thread_});
    } else {
      const uint32_t line = 1 + Below(5);
      std::vector<std::string> open;
      for (const Range& range : ranges_[id]) {
        if (range.time.start_ns <= time_ns && time_ns < range.time.end_ns)
          open.push_back(range.name);
      }
      const Block& made =
          state.blocks[{id, address}] = {1 + Below(1000), Format("f (a.py:{})", line),
                                         open.empty() ? "Outside all ranges" : Join(open, "/")};
      const uint32_t stack = AddStack(
          &report_, {{"f", "/a.py", line}, {Format("at::op{}", Below(3)), "", 0, "libtorch.so"}});
      processes_[id].Allocate({time_ns, made.bytes, address, stack, thread_});
    }
    if (are_tensors_ && (!std::exchange(has_reserved_[id], true) || Below(10) == 0)) {
      uint64_t own = 0;
      for (const auto& [place, block] : state.blocks) own += place.first == id ? block.bytes : 0;
      processes_[id].Reserve({time_ns, 20'000, own, 0, thread_});
    }
    states.push_back(std::move(state));
  }

  std::mt19937 random_;
  bool are_tensors_;
  TestReport report_;
  std::vector<AllocatingProcess> processes_;
  std::vector<Range> ranges_[2];
  bool has_reserved_[2] = {};
  uint32_t thread_ = 1;
};

void ExpectSameBlocks(const v1::LiveMemory& live, const RandomAllocations::State& state,
                      v1::MemoryGrouping grouping) {
  std::map<std::string, uint64_t> expected = {{"", 0}};
  for (const auto& [place, block] : state.blocks) {
    expected[grouping == v1::MEMORY_GROUPING_STACK ? block.line : block.ranges] += block.bytes;
  }
  std::map<std::string, uint64_t> found = {{"", live.unknown_bytes()}};
  for (const v1::AllocationGroup& group : live.groups()) found[group.site().name()] = group.bytes();
  EXPECT_EQ(found, expected);
  EXPECT_EQ(live.bytes(), state.Bytes());
}

void ExpectSameUsage(const v1::MemoryUsage& chart, const RandomAllocations& program) {
  for (int at = 0; at < chart.start_ns_size(); ++at) {
    const auto start_ns = static_cast<int64_t>(chart.start_ns(at));
    const int64_t last_ns = at + 1 < chart.start_ns_size()
                                ? static_cast<int64_t>(chart.start_ns(at + 1)) - 1
                                : chart.end_ns();
    ASSERT_LE(start_ns, last_ns);
    std::pair<uint64_t, int64_t> most = {program.StateAt(start_ns).Bytes(), start_ns};
    for (const RandomAllocations::State& state : program.states) {
      if (state.time_ns < start_ns || state.time_ns > last_ns) continue;
      if (state.Bytes() > most.first) most = {state.Bytes(), state.time_ns};
    }
    EXPECT_EQ(chart.max_bytes(at), most.first);
    EXPECT_EQ(chart.max_ns(at), most.second);
    EXPECT_EQ(chart.last_bytes(at), program.StateAt(last_ns).Bytes());
  }
}

TEST(NaiveMemoryTest, AgreesOnRandomPrograms) {
  for (uint32_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    RandomAllocations program(seed, seed % 2 == 0);
    v1::GetMemoryRequest request;
    request.set_limit(1000);
    request.set_grouping(seed % 4 < 2 ? v1::MEMORY_GROUPING_STACK : v1::MEMORY_GROUPING_RANGE);
    const v1::Memory whole = Must(OverviewOfMemory(program.trace, request));
    const auto peak =
        std::max_element(program.states.begin(), program.states.end(),
                         [](const auto& a, const auto& b) { return a.Bytes() < b.Bytes(); });
    ASSERT_EQ(whole.spaces_size(), 1);
    EXPECT_EQ(whole.spaces(0).peak_bytes(), peak->Bytes());
    EXPECT_EQ(whole.spaces(0).peak_ns(), peak->time_ns);
    EXPECT_EQ(whole.spaces(0).earlier_bytes(), 1001);
    ExpectSameBlocks(whole.alive(), *peak, request.grouping());
    ExpectSameBlocks(whole.never_freed(), program.states.back(), request.grouping());
    ExpectSameUsage(whole.chart(), program);
    for (int round = 0; round < 4; ++round) {
      request.set_at_ns(program.Below(RandomAllocations::kEndNs));
      request.set_start_ns(program.Below(500));
      request.set_end_ns(request.start_ns() + 1 + program.Below(500));
      request.set_max_points(1 + program.Below(40));
      const v1::Memory part = Must(OverviewOfMemory(program.trace, request));
      ExpectSameBlocks(part.alive(), program.StateAt(request.at_ns()), request.grouping());
      EXPECT_LE(part.chart().start_ns_size(), request.max_points());
      EXPECT_EQ(part.chart().start_ns(0), request.start_ns());
      ExpectSameUsage(part.chart(), program);
    }
  }
}

}  // namespace
}  // namespace warpline::server::memory
