#include "server/analysis/memory/overview.h"

#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "common/text.h"
#include "tests/support/allocating_process.h"
#include "tests/support/cpu_report.h"

namespace warpline::server::memory {
namespace {

using BytesBySite = std::map<std::string, uint64_t>;

BytesBySite BytesOfSites(const v1::LiveMemory& live) {
  BytesBySite bytes;
  for (const v1::AllocationGroup& group : live.groups()) {
    EXPECT_TRUE(bytes.emplace(group.site().name(), group.bytes()).second) << group.site().name();
  }
  return bytes;
}

class MemoryOverviewTest : public testing::Test {
 protected:
  Result<v1::Memory> Ask() {
    if (!std::exchange(is_loaded_, true)) trace_ = report_.FinishAndLoad(10'000);
    return OverviewOfMemory(trace_, request_);
  }
  std::string Notes() { return Join(Must(Ask()).notes(), "\n"); }
  void Allocate(int64_t time_ns, uint64_t bytes, const std::vector<TestFrame>& frames = {},
                uint32_t thread = 1) {
    process_.Allocate({time_ns, bytes, ++address_, AddStack(&report_, frames), thread});
  }

  TestReport report_;
  AllocatingProcess process_{&report_.writer(), 7};
  v1::GetMemoryRequest request_;

 private:
  Trace trace_;
  bool is_loaded_ = false;
  uint64_t address_ = 0x1000;
};

TEST_F(MemoryOverviewTest, OnlyTheProgramsOwnLinesMakeASite) {
  const TestFrame main = {"main", "/app/train.py", 9};
  const TestFrame hook = {"_call_impl", "/v/site-packages/torch/module.py", 5};
  const TestFrame line41 = {"grow", "/app/cache.py", 41};
  Allocate(1, 1, {main, line41, {"at::empty", "", 0, "libtorch.so"}});
  Allocate(2, 20, {main, hook, line41, {"at::cat", "", 0, "libtorch.so"}});
  Allocate(3, 300, {main, {"grow", "/app/cache.py", 42}});
  Allocate(4, 4000);
  process_.Allocate(
      {.time_ns = 5, .bytes = 8, .address = 8, .kind = v1::MEMORY_KIND_DEVICE_STATIC});
  const v1::Memory memory = Must(Ask());
  EXPECT_EQ(memory.grouping(), v1::MEMORY_GROUPING_STACK);
  BytesBySite expected = {
      {"grow (cache.py:41)", 21}, {"grow (cache.py:42)", 300}, {"Without a stack", 4000}};
  EXPECT_EQ(BytesOfSites(memory.never_freed()), expected);
  EXPECT_EQ(memory.never_freed().bytes(), 4321);
  expected["Static variables"] = 8;
  EXPECT_EQ(BytesOfSites(memory.alive()), expected);

  const v1::AllocationGroup& group = memory.alive().groups(2);
  EXPECT_EQ(std::tuple(group.count(), group.largest_bytes(), group.first_ns(), group.last_ns()),
            std::tuple(2, 20, 1, 2));
  EXPECT_EQ(group.site().stack(0).name(), "at::cat");
  EXPECT_EQ(group.site().own_frame(), 1);
  EXPECT_EQ(group.site().call(), "cudaMalloc");
  EXPECT_EQ(group.site().pid(), 7);
}

TEST_F(MemoryOverviewTest, AWrappersCallersTellItsSitesApart) {
  const TestFrame wrapper = {"Buffer::Buffer(unsigned long)", "/src/buffer.cc", 12, "/app/solver"};
  const TestFrame make = {"Make()", "/src/make.cc", 3, "/app/solver"};
  Allocate(1, 1, {{"main", "/src/main.cc", 20, "/app/solver"}, make, wrapper});
  Allocate(2, 2, {{"main", "/src/main.cc", 21, "/app/solver"}, make, wrapper});
  EXPECT_EQ(BytesOfSites(Must(Ask()).alive()),
            (BytesBySite{{"Buffer::Buffer (buffer.cc:12) from main (main.cc:20)", 1},
                         {"Buffer::Buffer (buffer.cc:12) from main (main.cc:21)", 2}}));
}

TEST_F(MemoryOverviewTest, ALibrarysFrameNamesASiteWithoutTheProgramsOwn) {
  const TestFrame backward = {"torch::autograd::MmBackward0::apply()", "", 0, "libtorch_cpu.so"};
  const TestFrame serve = {"serve", "/v/site-packages/engine/run.py", 8};
  Allocate(1, 1, {backward, {"at::mm()", "", 0, "libtorch_cpu.so"}});
  Allocate(2, 2, {backward, {"at::empty()", "", 0, "libtorch_cpu.so"}});
  Allocate(3, 40, {serve, {"linear", "/v/site-packages/torch/nn.py", 5}});
  EXPECT_EQ(BytesOfSites(Must(Ask()).alive()),
            (BytesBySite{{"torch::autograd::MmBackward0::apply", 3}, {"serve (run.py:8)", 40}}));
}

TEST_F(MemoryOverviewTest, TheEnginesOwnWorkIsNamedByItAndNotByAKernel) {
  Allocate(
      1, 1,
      {{"torch::autograd::Engine::evaluate_function()", "", 0, "libtorch_cpu.so"},
       {"torch::autograd::InputMetadata::reduce_grad(at::Tensor&) const", "", 0, "libtorch_cpu.so"},
       {"torch::autograd::VariableType::sum()", "", 0, "libtorch_cpu.so"},
       {"void at::native::gpu_reduce_kernel<float>()", "", 0, "libtorch_cuda.so"}});
  EXPECT_EQ(BytesOfSites(Must(Ask()).alive()),
            (BytesBySite{{"torch::autograd::InputMetadata::reduce_grad", 1}}));
}

TEST_F(MemoryOverviewTest, TheMemoryOfGraphsIsOneGroup) {
  process_.Allocate({1, 32, 0});
  process_.Allocate({2, 64, 0});
  Allocate(3, 32);
  EXPECT_EQ(BytesOfSites(Must(Ask()).alive()), (BytesBySite{{"CUDA graphs", 96}, {"32 B", 32}}));
}

TEST_F(MemoryOverviewTest, APackagesLinesSplitTheOneCallOfAScript) {
  const TestFrame main = {"main", "/app/train.py", 9};
  const TestFrame linear = {"linear", "/v/site-packages/torch/nn.py", 5};
  const TestFrame attend = {"attend", "/v/site-packages/models/llama.py", 70};
  Allocate(1, 1, {main, attend, linear});
  Allocate(2, 2, {main, attend});
  Allocate(3, 40, {main, {"mlp", "/v/site-packages/models/llama.py", 90}, linear});
  EXPECT_EQ(BytesOfSites(Must(Ask()).alive()),
            (BytesBySite{{"main (train.py:9) via attend (llama.py:70)", 3},
                         {"main (train.py:9) via mlp (llama.py:90)", 40}}));
}

TEST_F(MemoryOverviewTest, TheOwnFrameSurvivesInADeepStack) {
  std::vector<TestFrame> frames(100, {"at::inner()", "", 0, "libtorch_cpu.so"});
  frames[0] = {"main", "/app/train.py", 9};
  Allocate(1, 2, frames);
  frames.insert(frames.begin(), 100, {"recurse", "/app/train.py", 3});
  Allocate(2, 1, frames);
  const v1::LiveMemory alive = Must(Ask()).alive();
  for (const auto& [group, own_frame] : {std::pair(0, 63), std::pair(1, 24)}) {
    const v1::AllocationSite& site = alive.groups(group).site();
    ASSERT_EQ(site.stack_size(), 64);
    EXPECT_EQ(site.own_frame(), own_frame);
    EXPECT_EQ(site.stack(own_frame).name(), "main");
  }
}

TEST_F(MemoryOverviewTest, RangesGroupAcrossStepsAndReachAThreadWithoutAny) {
  process_.Tensors();
  for (const int64_t step : {1, 2}) {
    const int64_t ns = 100 * step;
    process_.Range({ns, ns + 90}, Format("step {}", step));
    process_.Range({ns, ns + 40}, "resnet50");
    process_.Range({ns + 40, ns + 80}, "backward");
    process_.Operator({ns + 45, ns + 60}, "MmBackward0", 2);
    process_.Operator({ns + 48, ns + 55}, "aten::mm", 2);
    Allocate(ns, 1);
    Allocate(ns + 50, 20 * step, {}, 2);
    Allocate(ns + 80, 300);
    Allocate(ns + 90, 4000);
  }
  const v1::Memory memory = Must(Ask());
  EXPECT_EQ(memory.grouping(), v1::MEMORY_GROUPING_RANGE);
  EXPECT_EQ(BytesOfSites(memory.alive()), (BytesBySite{{"step #/resnet50", 2},
                                                       {"step #/backward", 60},
                                                       {"step #", 600},
                                                       {"Outside all ranges", 8000}}));
  const v1::AllocationSite& site = memory.alive().groups(2).site();
  EXPECT_EQ(site.range(), "step 2/backward");
  EXPECT_EQ(site.operator_name(), "aten::mm");
  EXPECT_EQ(site.call(), "");
}

TEST_F(MemoryOverviewTest, SizesThatRoundAlikeAreSpeltOut) {
  Allocate(1, 1 << 20);
  Allocate(2, (1 << 20) + 1);
  const v1::Memory memory = Must(Ask());
  EXPECT_EQ(memory.grouping(), v1::MEMORY_GROUPING_SIZE);
  EXPECT_TRUE(Mentions(memory.alive().groups(0).site().name(), "(1,048,577 B)"));
}

TEST_F(MemoryOverviewTest, ChoosesASpace) {
  AllocatingProcess other(&report_.writer(), 8, "GPU-b");
  Allocate(1, 100);
  process_.Fail({2, 50});
  Allocate(3, 50);
  process_.Allocate({.time_ns = 4, .bytes = 9000, .address = 1, .kind = v1::MEMORY_KIND_PINNED});
  other.Allocate({1, 500, 0xa});
  other.Tensors().Allocate({2, 10, 0xa});
  const auto title = [&] {
    const v1::Memory memory = Must(Ask());
    return memory.spaces(static_cast<int>(memory.space())).title();
  };
  EXPECT_EQ(title(), "GPU 1 tensors");
  request_.set_memory_class(v1::MEMORY_CLASS_DEVICE);
  EXPECT_EQ(title(), "GPU 1 memory");
  request_.set_gpu("GPU-a");
  EXPECT_EQ(title(), "GPU 0 memory");
  request_.set_memory_class(v1::MEMORY_CLASS_PINNED);
  EXPECT_EQ(title(), "Pinned memory");
  request_.set_memory_class(v1::MEMORY_CLASS_TENSORS);
  EXPECT_TRUE(Fails(Ask(), Code::kNotFound, "no tensors on that GPU; it has GPU 0 memory, GPU 1"));
  request_.set_gpu("5");
  EXPECT_TRUE(Fails(Ask(), Code::kNotFound, "no GPU '5'"));
  request_.set_space(1);
  EXPECT_EQ(title(), "GPU 1 memory");
  request_.set_space(4);
  EXPECT_TRUE(Fails(Ask(), Code::kNotFound, "no space 4"));
}

TEST_F(MemoryOverviewTest, ListsTheFailuresThatLastedWithWhatWasAlive) {
  process_.Tensors().Allocate({1, 10, 0xa});
  process_.Tensors(false).Fail({2, 50});
  Allocate(3, 50, {{"load", "/app/a.py", 1}});
  process_.Fail({4, UINT64_MAX, 0, AddStack(&report_, {{"grow", "/app/a.py", 2}})});
  Allocate(5, 7);
  request_.set_limit(1);
  const v1::Memory memory = Must(Ask());
  EXPECT_EQ(memory.spaces(static_cast<int>(memory.space())).failure_count(), 2);
  ASSERT_EQ(memory.failures_size(), 1);
  const v1::FailedAllocation& failed = memory.failures(0);
  EXPECT_EQ(failed.bytes(), UINT64_MAX);
  EXPECT_EQ(failed.site().name(), "grow (a.py:2)");
  EXPECT_EQ(BytesOfSites(failed.alive()), (BytesBySite{{"load (a.py:1)", 50}}));
  EXPECT_TRUE(Mentions(Notes(), "Only 1 of 2 failed allocations"));
}

TEST_F(MemoryOverviewTest, RefusesWhatIsPastItsLimits) {
  Allocate(1, 1);
  const auto refuses = [&](std::string_view words) {
    EXPECT_TRUE(Fails(Ask(), Code::kInvalidArgument, words));
    request_.Clear();
  };
  request_.set_limit(1001);
  refuses("at most 1000 entries");
  request_.set_max_points(4097);
  refuses("at most 4096 points");
  for (const int64_t at_ns : {INT64_MIN, int64_t{-1}, int64_t{10'001}, INT64_MAX}) {
    request_.set_at_ns(at_ns);
    refuses("outside the recording");
  }
  request_.set_start_ns(5);
  request_.set_end_ns(5);
  refuses("end after it starts");
  request_.set_start_ns(INT64_MIN);
  request_.set_end_ns(INT64_MAX);
  EXPECT_EQ(Must(Ask()).chart().end_ns(), 10'000);
}

TEST_F(MemoryOverviewTest, HugeStacksStillFitAReply) {
  const std::string path(2000, 'p');
  const uint32_t outer = AddStack(
      &report_, std::vector<TestFrame>(100, {std::string(5000, 'f'), path, 1, "/" + path}));
  for (uint32_t line = 1; line <= 60; ++line) {
    v1::Frame frame;
    frame.set_line(line);
    frame.set_kind(v1::FRAME_KIND_PYTHON);
    const uint32_t stack = report_.writer().InternStack(outer, report_.writer().InternFrame(frame));
    process_.Allocate({line, 10, line, stack});
    process_.Fail({line, 99, 0, stack});
  }
  request_.set_limit(1000);
  const v1::Memory memory = Must(Ask());
  EXPECT_LT(memory.ByteSizeLong(), size_t{4} << 20);
  const v1::LiveMemory& alive = memory.alive();
  ASSERT_GT(alive.groups_size(), 0);
  EXPECT_EQ(alive.groups(0).site().stack_size(), 64);
  EXPECT_EQ(alive.groups_size() + alive.other_group_count(), 60);
  EXPECT_EQ(alive.other_bytes(), 10 * alive.other_group_count());
  EXPECT_GT(memory.failures_size(), 0);
}

TEST_F(MemoryOverviewTest, SaysWhatIsMissing) {
  process_.Release({1, 2048, 0xa});
  Allocate(2, 1);
  report_.Kernel("void at::native::fill()");
  report_.writer().AddLoss("the buffer was full", 3);
  const std::string notes = Notes();
  for (const char* words : {"--trace memory", "--trace tensors", "--backtrace", "lost 3 events",
                            "allocated before the recording"}) {
    EXPECT_TRUE(Mentions(notes, words));
  }
  EXPECT_EQ(Must(Ask()).alive().unknown_bytes(), 2048);
}

TEST_F(MemoryOverviewTest, SaysHowToGetAnyMemoryAtAll) {
  EXPECT_TRUE(Must(Ask()).spaces().empty());
  EXPECT_TRUE(Mentions(Notes(), "no memory events. Profile with --trace memory"));
}

}  // namespace
}  // namespace warpline::server::memory
