// Where CPython keeps what a stack is made of, on 64-bit Linux. Needs no C++ runtime.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace warpline::cpython {

inline constexpr int kAbsent = -1;

// Offsets in bytes. print-layout names the member behind each.
struct Layout {
  int minor = 0;
  int runtime_interpreters = kAbsent;
  int interpreter_next = kAbsent;
  int interpreter_threads = kAbsent;
  int thread_next = kAbsent;
  int thread_pthread = kAbsent;
  int thread_frame = kAbsent;
  int thread_chunk = kAbsent;
  int thread_chunk_top = kAbsent;
  int cframe_frame = kAbsent;
  int cframe_previous = kAbsent;
  int frame_previous = kAbsent;
  int frame_code = kAbsent;
  int frame_instruction = kAbsent;
  int frame_is_entry = kAbsent;
  int frame_owner = kAbsent;
  int frame_state = kAbsent;
  int frame_stack_top = kAbsent;
  int frame_bytes = kAbsent;
  int code_locals = kAbsent;
  int code_stack_size = kAbsent;
  int code_name = kAbsent;
  int code_file = kAbsent;
  int code_first_line = kAbsent;
  int code_line_table = kAbsent;
  int code_version = kAbsent;
  int code_bytes = kAbsent;
  int code_instructions = kAbsent;
  int ascii_text = kAbsent;
  int unicode_text = kAbsent;
};

// Printed by print-layout, for release builds with the GIL.
// clang-format off
inline constexpr Layout kLayouts[] = {
    {.minor = 10, .runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8,
     .thread_next = 8, .thread_pthread = 176, .thread_frame = 24, .frame_previous = 24,
     .frame_code = 32, .frame_instruction = 96, .frame_state = 108, .frame_bytes = 112,
     .code_name = 112, .code_file = 104, .code_first_line = 40, .code_line_table = 120,
     .code_bytes = 128, .ascii_text = 48, .unicode_text = 72},
    {.minor = 11, .runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 16,
     .thread_next = 8, .thread_pthread = 152, .thread_frame = 56,
     .thread_chunk = 296, .thread_chunk_top = 304, .cframe_frame = 8, .cframe_previous = 16,
     .frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_is_entry = 68,
     .frame_owner = 69, .frame_stack_top = 64, .frame_bytes = 72, .code_locals = 76,
     .code_stack_size = 68, .code_name = 128, .code_file = 112, .code_first_line = 72,
     .code_line_table = 136, .code_bytes = 184, .code_instructions = 184, .ascii_text = 48,
     .unicode_text = 72},
    {.minor = 12, .runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 72,
     .thread_next = 8, .thread_pthread = 136, .thread_frame = 56,
     .thread_chunk = 232, .thread_chunk_top = 240, .cframe_frame = 0, .frame_previous = 8,
     .frame_code = 0, .frame_instruction = 56, .frame_owner = 70, .frame_stack_top = 64,
     .frame_bytes = 72, .code_locals = 72, .code_stack_size = 64, .code_name = 128,
     .code_file = 112, .code_first_line = 68, .code_line_table = 136, .code_version = 92,
     .code_bytes = 192, .code_instructions = 192, .ascii_text = 40, .unicode_text = 56},
    {.minor = 13, .runtime_interpreters = 632, .interpreter_next = 7264,
     .interpreter_threads = 7344, .thread_next = 8, .thread_pthread = 152,
     .thread_frame = 72, .thread_chunk = 232, .thread_chunk_top = 240, .frame_previous = 8,
     .frame_code = 0, .frame_instruction = 56, .frame_owner = 70, .frame_stack_top = 64,
     .frame_bytes = 72, .code_locals = 72, .code_stack_size = 64, .code_name = 128,
     .code_file = 112, .code_first_line = 68, .code_line_table = 136, .code_version = 92,
     .code_bytes = 200, .code_instructions = 200, .ascii_text = 40, .unicode_text = 56},
};
// clang-format on

// The same in every version.
inline constexpr int kObjectType = 8;
// Also a string's length, and the number of a code object's instructions from 3.11.
inline constexpr int kObjectSize = 16;
inline constexpr int kBytesData = 32;
inline constexpr int kStringState = 32;
inline constexpr int kInstructionBytes = 2;

inline const Layout* FindLayout(int major, int minor) {
  if (major != 3 || sizeof(void*) != 8) return nullptr;
  for (const Layout& layout : kLayouts) {
    if (layout.minor == minor) return &layout;
  }
  return nullptr;
}

template <typename T = uint64_t>
T Field(const char* object, int offset) {
  T value;
  memcpy(&value, object + offset, sizeof value);
  return value;
}

struct RawFrame {
  uint64_t previous = 0;
  uint64_t code = 0;
  // An index; negative before the first one runs.
  int64_t instruction = 0;
  // A call of the interpreter's loop began with this frame.
  bool entry = false;
  // From 3.12: no code, but the mark that a call of the loop began with the frame inside it.
  bool shim = false;
};

inline RawFrame ParseFrame(const Layout& layout, const char* bytes) {
  constexpr char kOwnedByCStack = 3;
  RawFrame frame{.previous = Field(bytes, layout.frame_previous),
                 .code = Field(bytes, layout.frame_code)};
  if (layout.minor == 10) {
    frame.instruction = Field<int32_t>(bytes, layout.frame_instruction);
    frame.entry = true;
    return frame;
  }
  const uint64_t first = frame.code + layout.code_instructions;
  frame.instruction =
      static_cast<int64_t>(Field(bytes, layout.frame_instruction) - first) / kInstructionBytes;
  frame.entry = layout.frame_is_entry != kAbsent && bytes[layout.frame_is_entry] != 0;
  frame.shim = bytes[layout.frame_owner] == kOwnedByCStack;
  return frame;
}

}  // namespace warpline::cpython
