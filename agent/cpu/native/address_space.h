// Turns a thread's registers and stack into native frames, from outside its process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/cpu/frame.h"
#include "agent/cpu/native/module_cache.h"
#include "agent/cpu/native/registers.h"

namespace warpline::agent {

#ifdef __x86_64__
constexpr bool kCanUnwind = true;
#else
constexpr bool kCanUnwind = false;
#endif

struct StackCopy {
  // At least kSp and kPc.
  Registers registers;
  // From the stack pointer up. It may stop short of the stack's end, or be empty.
  std::string_view bytes;
  // The thread has not run since, so that what `bytes` lacks is still in the process's memory.
  bool stopped = false;
};

// One process image: make a new one at exec. One thread at a time may use it.
class AddressSpace {
 public:
  // `pid` is as the agent sees it. `modules` must outlive this and the frames that it gives.
  AddressSpace(ModuleCache* modules, pid_t pid);
  // For a forked child.
  AddressSpace(const AddressSpace& parent, pid_t pid);
  AddressSpace(AddressSpace&& other) noexcept;
  AddressSpace& operator=(AddressSpace&& other) noexcept;
  ~AddressSpace();

  pid_t pid() const;

  // Notes executable memory, in place of what was there. Call it soon: it opens the file.
  void Map(const Mapping& mapping);
  // Maps what /proc lists now, and returns false if that cannot be read. Unwind does this by itself
  // when it meets an address that is not mapped.
  bool ReadMaps();
  // Grows when a file is mapped, so that a symbol that was missing may now be found.
  uint64_t generation() const;

  // Where the copy ends too early it goes on in the process's memory, so call it soon after the
  // copy was made. `stack_pointers` gets one value for each frame: the frame's locals lie from
  // there up to the next greater value. A function that was inlined shares its caller's.
  CallStack Unwind(const StackCopy& copy, std::vector<uint64_t>* stack_pointers = nullptr);
  // The same for return addresses that the process collected itself, innermost first.
  CallStack Resolve(const std::vector<uint64_t>& return_addresses);

  // The address of a function or variable that a mapped file exports, or that the program itself
  // defines. `module` gets that file's path.
  std::optional<uint64_t> FindSymbol(std::string_view name, std::string* module = nullptr);

  // Reads the process's memory as it is now, and returns whether all of it could be read.
  bool Read(uint64_t address, void* into, size_t size) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpline::agent
