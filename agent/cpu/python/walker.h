// Captures the calling thread's Python stack from inside the program, without a C++ runtime.
//
// The capture holds names, files and lines rather than addresses, because a code object or the
// whole process may be gone when the agent looks. Equal stacks give equal bytes, so a sender can
// hash them and send each once. PythonProcess::Resolve reads them.
#pragma once

#include <dlfcn.h>

#include <cstdlib>

#include "agent/cpu/python/decode.h"

namespace warpline::cpython {

// A capture is a run of these, innermost first and unaligned, each followed by its name and its
// file in UTF-8.
struct CapturedFrame {
  // A call of the interpreter's loop began with this frame.
  static constexpr uint16_t kEntry = 1;
  static constexpr uint16_t kOutermost = 2;
  // Its file is that of the frame before, and is left out.
  static constexpr uint16_t kSameFile = 4;

  uint32_t line = 0;
  uint16_t name_bytes = 0;
  uint16_t file_bytes = 0;
  uint32_t flags = 0;
};

// Room for about 150 frames. A smaller buffer works, and loses outer frames sooner.
inline constexpr size_t kCaptureBytes = 16 << 10;

// Constant-initialised and trivially copyable.
class Walker {
 public:
  // Looks for a known interpreter among the loaded libraries. It calls dlsym, which locks and may
  // allocate: call it once, before any Capture, or on a copy.
  bool Find() {
    const auto version = Symbol<const char* (*)()>("Py_GetVersion");
    this_thread_ = Symbol<const char* (*)()>("PyGILState_GetThisThreadState");
    finalizing_ = Symbol<int (*)()>("Py_IsFinalizing");
    if (finalizing_ == nullptr) finalizing_ = Symbol<int (*)()>("_Py_IsFinalizing");
    code_type_ = Symbol<const char*>("PyCode_Type");
    // Only free-threaded builds have the first, and only builds with larger objects the second.
    const bool other_layout = Symbol<void*>("_Py_DecRefShared") != nullptr ||
                              Symbol<void*>("_Py_ForgetReference") != nullptr;
    dlerror();
    if (version == nullptr || this_thread_ == nullptr || finalizing_ == nullptr ||
        code_type_ == nullptr || other_layout) {
      return false;
    }
    const char* text = version();
    if (text[0] != '3' || text[1] != '.') return false;
    int minor = 0;
    for (text += 2; *text >= '0' && *text <= '9'; ++text) minor = minor * 10 + (*text - '0');
    layout_ = FindLayout(3, minor);
    return found();
  }

  bool found() const { return layout_ != nullptr; }

  // Returns the bytes written: 0 if the thread runs no Python. It takes no lock, makes no system
  // call and needs no GIL, since only a thread itself changes its frames, and they keep their code
  // alive. Not for signal handlers, which may interrupt the interpreter halfway through a call.
  size_t Capture(char* buffer, size_t capacity) const {
    Output out{buffer, capacity};
    for (uint64_t at = InnermostFrame(); at != 0;) {
      const RawFrame frame = ParseFrame(*layout_, Pointer(at));
      at = frame.previous;
      if (frame.shim) {
        out.Flag(CapturedFrame::kEntry);
      } else if (Pointer(Field(Pointer(frame.code), kObjectType)) == code_type_ &&
                 !Append(frame, &out)) {
        return out.size;
      }
    }
    out.Flag(CapturedFrame::kOutermost);
    return out.size;
  }

 private:
  struct Output {
    char* buffer;
    size_t capacity;
    size_t size = 0;
    size_t last_frame = 0;
    uint64_t last_file = 0;

    void Flag(uint32_t flag) const {
      if (size == 0) return;
      auto frame = Field<CapturedFrame>(buffer + last_frame, 0);
      frame.flags |= flag;
      memcpy(buffer + last_frame, &frame, sizeof frame);
    }
  };

  template <typename T>
  static T Symbol(const char* name) {
    return reinterpret_cast<T>(dlsym(RTLD_DEFAULT, name));
  }

  static const char* Pointer(uint64_t address) {
    return reinterpret_cast<const char*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  uint64_t InnermostFrame() const {
    // Finalisation frees the states of threads that still run.
    if (!found() || finalizing_() != 0) return 0;
    const char* thread = this_thread_();
    if (thread == nullptr) return 0;
    const uint64_t frame = Field(thread, layout_->thread_frame);
    if (frame == 0 || layout_->cframe_frame == kAbsent) return frame;
    return Field(Pointer(frame), layout_->cframe_frame);
  }

  bool Append(const RawFrame& frame, Output* out) const {
    const char* code = Pointer(frame.code);
    const uint64_t file_address = Field(code, layout_->code_file);
    const bool same_file = file_address == out->last_file;
    const char* name = Pointer(Field(code, layout_->code_name));
    const char* file = Pointer(file_address);
    const StringShape name_shape = ParseString(*layout_, name);
    const StringShape file_shape = same_file ? StringShape{} : ParseString(*layout_, file);
    // A character grows by at most one byte in UTF-8.
    const size_t most = sizeof(CapturedFrame) + name_shape.length * (name_shape.width + 1) +
                        file_shape.length * (file_shape.width + 1);
    if (most > out->capacity - out->size) return false;

    const char* table = Pointer(Field(code, layout_->code_line_table));
    char* text = out->buffer + out->size + sizeof(CapturedFrame);
    CapturedFrame captured;
    captured.line = LineOf(*layout_, table + kBytesData, Field(table, kObjectSize),
                           Field<int32_t>(code, layout_->code_first_line), frame.instruction);
    captured.name_bytes = static_cast<uint16_t>(ToUtf8(name_shape, name + name_shape.offset, text));
    captured.file_bytes = static_cast<uint16_t>(
        ToUtf8(file_shape, file + file_shape.offset, text + captured.name_bytes));
    if (frame.entry) captured.flags |= CapturedFrame::kEntry;
    if (same_file) captured.flags |= CapturedFrame::kSameFile;
    memcpy(out->buffer + out->size, &captured, sizeof captured);
    out->last_frame = out->size;
    out->last_file = file_address;
    out->size += sizeof captured + captured.name_bytes + captured.file_bytes;
    return true;
  }

  const Layout* layout_ = nullptr;
  const char* (*this_thread_)() = nullptr;
  int (*finalizing_)() = nullptr;
  const char* code_type_ = nullptr;
};

}  // namespace warpline::cpython
