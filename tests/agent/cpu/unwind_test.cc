#include <execinfo.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "agent/cpu/native/address_space.h"
#include "common/text.h"
#include "tests/agent/cpu/stack_subjects.h"
#include "tests/support/unit.h"

namespace warpline::agent {
namespace {

using subjects::Capture;
using subjects::Snapshot;

constexpr size_t kWholeStack = size_t{1} << 20;

// The subjects among a stack's frames, innermost first and without repeats.
Texts SubjectsOf(const CallStack& stack) {
  Texts names;
  for (const Frame* frame : stack.frames) {
    for (const std::string name : {"Inner", "Inlined", "Outer", "Left", "Right", "Descend",
                                   "WithAlloca", "ThroughGeneratedCode"}) {
      if ((frame->name == name || frame->name.starts_with("warpline::subjects::" + name + "(")) &&
          (names.empty() || names.back() != name)) {
        names.push_back(name);
      }
    }
  }
  return names;
}

const Frame* FrameNamed(const CallStack& stack, std::string_view part) {
  for (const Frame* frame : stack.frames) {
    if (Mentions(frame->name, part)) return frame;
  }
  return nullptr;
}

class UnwindTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!kCanUnwind) GTEST_SKIP() << "unwinding needs x86-64";
  }
  CallStack Unwind(const Snapshot& snapshot) {
    return space_.Unwind({.registers = snapshot.registers, .bytes = snapshot.bytes});
  }
  // While its thread is still in the callers.
  CallStack UnwindNow(size_t limit) {
    Capture(&snapshot_, limit);
    return Unwind(snapshot_);
  }

  ModuleCache modules_;
  AddressSpace space_{&modules_, getpid()};
  Snapshot snapshot_;
};

TEST_F(UnwindTest, NamesFunctionsInlinedCallsAndLines) {
  const int line = subjects::Outer([&] { Capture(&snapshot_, kWholeStack); });
  const CallStack stack = Unwind(snapshot_);
  EXPECT_TRUE(stack.complete);
  ASSERT_EQ(SubjectsOf(stack), (Texts{"Inner", "Inlined", "Outer"}));
  EXPECT_EQ(stack.frames.back()->name, "_start");
  EXPECT_EQ(FrameNamed(stack, "::Inner(")->line, line);
  EXPECT_EQ(BaseName(FrameNamed(stack, "::Inner(")->file), "stack_subjects.cc");

  AddressSpace other(&modules_, getpid());
  EXPECT_EQ(other.Unwind({snapshot_.registers, snapshot_.bytes}).frames, stack.frames);
}

TEST_F(UnwindTest, ResolvesReturnAddresses) {
  std::vector<uint64_t> addresses(256);
  subjects::Outer(
      [&] { addresses.resize(backtrace(reinterpret_cast<void**>(&addresses[0]), 256)); });
  EXPECT_TRUE(space_.Resolve(addresses).complete);
  EXPECT_EQ(SubjectsOf(space_.Resolve(addresses)), (Texts{"Inner", "Inlined", "Outer"}));
  addresses.resize(3);
  EXPECT_FALSE(space_.Resolve(addresses).complete);
}

TEST_F(UnwindTest, CrossesASignalFrame) {
  static Snapshot in_handler;
  const auto previous = std::signal(SIGUSR2, [](int) { Capture(&in_handler, kWholeStack); });
  subjects::Outer([] { std::raise(SIGUSR2); });
  std::signal(SIGUSR2, previous);
  const CallStack stack = Unwind(in_handler);
  EXPECT_TRUE(stack.complete);
  EXPECT_EQ(SubjectsOf(stack), (Texts{"Inner", "Inlined", "Outer"}));
  EXPECT_NE(FrameNamed(stack, "raise"), nullptr);
}

TEST_F(UnwindTest, FollowsTheFramePointerThroughGeneratedCode) {
  CallStack stack;
  subjects::ThroughGeneratedCode([&] { stack = UnwindNow(kWholeStack); });
  EXPECT_TRUE(stack.complete);
  EXPECT_NE(FrameNamed(stack, "[generated code]"), nullptr);
  EXPECT_EQ(SubjectsOf(stack), Texts{"ThroughGeneratedCode"});
}

TEST_F(UnwindTest, ReadsOnPastAShortCopyAndThenKnowsTheWay) {
  std::vector<CallStack> stacks;
  subjects::Left(100, [&] { stacks = {UnwindNow(16384), UnwindNow(kWholeStack)}; });
  EXPECT_TRUE(stacks[0].complete);
  EXPECT_EQ(SubjectsOf(stacks[0]), (Texts{"Descend", "Left"}));
  EXPECT_EQ(stacks[0].frames.size(), stacks[1].frames.size());

  // The thread has returned, and has written over those frames.
  snapshot_.bytes.resize(16384);
  subjects::WithAlloca(8, [] { subjects::Right(200, [] {}); });
  EXPECT_TRUE(Unwind(snapshot_).complete);
  EXPECT_EQ(SubjectsOf(Unwind(snapshot_)), (Texts{"Descend", "Left"}));

  AddressSpace fresh(&modules_, getpid());
  const CallStack cut = fresh.Unwind({snapshot_.registers, snapshot_.bytes});
  EXPECT_FALSE(cut.complete);
  EXPECT_EQ(SubjectsOf(cut), Texts{"Descend"});
}

TEST_F(UnwindTest, DoesNotJoinWhereTheCallersHaveDiffered) {
  CallStack stack;
  const subjects::Action action = [&] { stack = UnwindNow(16384); };
  subjects::Left(100, action);
  EXPECT_EQ(SubjectsOf(stack), (Texts{"Descend", "Left"}));
  const Snapshot under_left = snapshot_;
  subjects::Right(100, action);
  ASSERT_EQ(snapshot_.registers.sp(), under_left.registers.sp());
  subjects::Right(100, [&] { stack = Unwind(under_left); });
  EXPECT_FALSE(stack.complete);
  EXPECT_EQ(SubjectsOf(stack), Texts{"Descend"});
}

TEST_F(UnwindTest, NeedsOnlyTheStackPointerAndPcOfABlockedThread) {
  const Pipe pipe = Must(Pipe::Create());
  std::atomic<pid_t> id = 0;
  std::thread thread([&] {
    id = static_cast<pid_t>(syscall(SYS_gettid));
    // This leaves return addresses where the next call's frames will be.
    subjects::Left(10, [] {});
    subjects::Outer([&] {
      char byte = 0;
      EXPECT_EQ(read(pipe.read.get(), &byte, 1), 1);
    });
  });
  std::string text;
  while (id == 0 || !text.starts_with(Format("{} ", SYS_read))) {
    if (id != 0) text = Must(ReadFile(Format("/proc/self/task/{}/syscall", id.load())));
    std::this_thread::yield();
  }
  const std::vector<std::string_view> words = Split(Trim(text), ' ');
  StackCopy copy = {.stopped = true};
  copy.registers.Set(Registers::kSp, ParseInteger<uint64_t>(words[7].substr(2), 16).value_or(0));
  copy.registers.Set(Registers::kPc, ParseInteger<uint64_t>(words[8].substr(2), 16).value_or(0));
  const CallStack stack = space_.Unwind(copy);
  Must(WriteAll(pipe.write.get(), "x"));
  thread.join();
  EXPECT_TRUE(stack.complete);
  EXPECT_EQ(SubjectsOf(stack), (Texts{"Inner", "Inlined", "Outer"}));
  EXPECT_NE(FrameNamed(stack, "read"), nullptr);
}

TEST_F(UnwindTest, FindsTheCallerOfAFrameOfUnknownSizeAmongOldReturnAddresses) {
  subjects::Left(20, [] {});
  subjects::WithAlloca(3000, [&] { Capture(&snapshot_, kWholeStack); });
  std::vector<uint64_t> pointers;
  const CallStack whole = space_.Unwind({snapshot_.registers, snapshot_.bytes}, &pointers);
  const auto from =
      std::find(whole.frames.begin(), whole.frames.end(), FrameNamed(whole, "::Allocate("));
  ASSERT_NE(from, whole.frames.end());
  const uint64_t sp = pointers[from - whole.frames.begin()];
  const size_t offset = sp - snapshot_.registers.sp();
  uint64_t pc = 0;
  snapshot_.bytes.copy(reinterpret_cast<char*>(&pc), sizeof pc, offset - sizeof pc);

  StackCopy copy = {.bytes = std::string_view(snapshot_.bytes).substr(offset)};
  copy.registers.Set(Registers::kSp, sp);
  copy.registers.Set(Registers::kPc, pc - 1);
  const CallStack stack = space_.Unwind(copy);
  EXPECT_TRUE(stack.complete);
  EXPECT_EQ(stack.frames, std::vector(from, whole.frames.end()));
}

TEST_F(UnwindTest, FindsSymbolsAndNamesThemByTheirPublicAlias) {
  ASSERT_TRUE(space_.ReadMaps());
  EXPECT_EQ(space_.FindSymbol("no_such_symbol"), std::nullopt);
  EXPECT_EQ(space_.FindSymbol("getppid"), reinterpret_cast<uint64_t>(&getppid));
  for (const char* name : {"getppid", "sched_getscheduler", "__vdso_getcpu"}) {
    const CallStack stack = space_.Resolve({space_.FindSymbol(name).value_or(0) + 1});
    ASSERT_FALSE(stack.frames.empty()) << name;
    EXPECT_EQ(stack.frames.back()->name, name[0] == '_' ? "getcpu" : name);
  }
}

}  // namespace
}  // namespace warpline::agent
