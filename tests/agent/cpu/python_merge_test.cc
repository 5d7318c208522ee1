// Merging where a live interpreter cannot be made to show the case: stacks that disagree.

#include <gtest/gtest.h>

#include <deque>

#include "agent/cpu/python/python_process.h"
#include "agent/cpu/python/walker.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

// Stacks are written outermost first. A native frame is the interpreter's unless it begins with
// "lib". A Python frame that began a call of the loop ends in "@", and the index of the native
// frame that holds its anchor if it has one.
std::string MergedText(std::string_view native_text, std::string_view python_text) {
  constexpr uint64_t kStackTop = 1 << 20;
  std::deque<Frame> frames;
  CallStack stack{.frames = {}, .complete = native_text.starts_with("_start")};
  std::vector<uint64_t> stack_pointers;
  for (const std::string_view name : Split(native_text, ' ')) {
    Frame& frame = frames.emplace_back();
    frame.name = name == "eval" ? "_PyEval_EvalFrameDefault" : name;
    frame.module = name.starts_with("lib") ? "/lib/other.so" : "/bin/python3";
    stack_pointers.insert(stack_pointers.begin(), kStackTop - 100 * stack.frames.size());
    stack.frames.insert(stack.frames.begin(), &frame);
  }
  PythonStack python{.calls = {}, .complete = true};
  for (const std::string_view call : Split(python_text, ' ')) {
    const std::vector<std::string_view> parts = Split(call, '@');
    Frame& frame = frames.emplace_back();
    frame.kind = v1::FRAME_KIND_PYTHON;
    frame.name = parts[0];
    const std::optional<int64_t> index = ParseInteger<int64_t>(parts.back());
    python.calls.insert(python.calls.begin(),
                        {&frame, parts.size() > 1, index ? kStackTop - 100 * *index + 8 : 0});
  }
  PythonProcess::Merge(python, &stack, stack_pointers);
  std::vector<std::string> names;
  for (const Frame* frame : stack.frames) names.insert(names.begin(), frame->name);
  return Join(names, " ");
}

TEST(PythonMerge, KeepsLibrariesBetweenPythonFrames) {
  constexpr char kNative[] =
      "_start Py_RunMain eval python3+0x10 lib_hook PyObject_Call eval lib_f";
  EXPECT_EQ(MergedText(kNative, "a@ b c@"), "_start a b lib_hook c lib_f");
  EXPECT_EQ(MergedText(kNative, "a@2 b c@6"), "_start a b lib_hook c lib_f");
}

TEST(PythonMerge, KeepsTheInterpretersNamedWork) {
  EXPECT_EQ(MergedText("_start eval cfunction_call take_gil lib_wait", "a@"),
            "_start a take_gil lib_wait");
}

TEST(PythonMerge, FindsALoopWithoutASymbol) {
  constexpr char kNative[] = "_start eval lib_hook _PyFunction_Vectorcall python3+0x10 lib_f";
  EXPECT_EQ(MergedText(kNative, "a@ b@"), "_start a lib_hook b lib_f");
  EXPECT_EQ(MergedText("_start eval lib_hook python3+0x10 lib_f", "a@1 b@3"),
            "_start a lib_hook b lib_f");
}

TEST(PythonMerge, GivesAnIncompleteStackItsOuterPythonFrames) {
  EXPECT_EQ(MergedText("lib_hook eval lib_f", "a@ b@"), "a lib_hook b lib_f");
  EXPECT_EQ(MergedText("lib_hook eval lib_f", "a@-5 b@1"), "a lib_hook b lib_f");
  EXPECT_EQ(MergedText("lib_g lib_f", "a@ b"), "a b lib_g lib_f");
}

TEST(PythonMerge, DoesNotJoinTheEndsOfTwoMoments) {
  // Python went deeper after the sample.
  EXPECT_EQ(MergedText("_start eval lib_f", "a@1 b@7"), "_start a lib_f");
  EXPECT_EQ(MergedText("_start eval PyLong_FromLong", "a@1 b@7"), "_start a b");
  // It returned.
  EXPECT_EQ(MergedText("_start eval eval lib_f", "a@1"), "_start a _PyEval_EvalFrameDefault lib_f");
  EXPECT_EQ(MergedText("_start eval eval PyLong_FromLong", "a@1"), "_start a");
  // It had not begun.
  EXPECT_EQ(MergedText("_start Py_Initialize lib_f", "a@"), "_start Py_Initialize lib_f");
}

TEST(PythonCapture, OneThatIsCutKeepsItsWholeFrames) {
  using cpython::CapturedFrame;
  const auto bytes = [](const CapturedFrame& frame) {
    return std::string(reinterpret_cast<const char*>(&frame), sizeof frame);
  };
  const std::string inner = bytes({7, 1, 4, 0}) + "f\xff.py";
  const std::string capture =
      inner + bytes({9, 1, 0, CapturedFrame::kSameFile | CapturedFrame::kOutermost}) + "g";
  PythonProcess process(0, nullptr);
  for (size_t size = 0; size < capture.size(); ++size) {
    const PythonStack stack = process.Resolve(capture.substr(0, size));
    EXPECT_EQ(stack.calls.size(), size < inner.size() ? 0U : 1U);
    EXPECT_FALSE(stack.complete);
  }
  const PythonStack stack = process.Resolve(capture);
  ASSERT_EQ(stack.calls.size(), 2U);
  EXPECT_TRUE(stack.complete);
  EXPECT_EQ(stack.calls[1].frame->file, "\uFFFD.py");
  EXPECT_EQ(stack.calls[1].frame->line, 9U);
}

}  // namespace
}  // namespace warpline::agent
