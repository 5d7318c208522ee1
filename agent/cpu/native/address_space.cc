#include "agent/cpu/native/address_space.h"

#include "agent/cpu/native/outer_frames.h"

namespace warpline::agent {

struct AddressSpace::State {
  CodeMap code;
  OuterFrames outer_frames;
};

AddressSpace::AddressSpace(ModuleCache* modules, pid_t pid)
    : state_(std::make_unique<State>(State{CodeMap(modules, pid)})) {}
AddressSpace::AddressSpace(const AddressSpace& parent, pid_t pid)
    : state_(std::make_unique<State>(State{CodeMap(parent.state_->code, pid)})) {}
AddressSpace::AddressSpace(AddressSpace&& other) noexcept = default;
AddressSpace& AddressSpace::operator=(AddressSpace&& other) noexcept = default;
AddressSpace::~AddressSpace() = default;

pid_t AddressSpace::pid() const { return state_->code.pid(); }
void AddressSpace::Map(const Mapping& mapping) { state_->code.Map(mapping); }
bool AddressSpace::ReadMaps() { return state_->code.ReadMaps(); }
uint64_t AddressSpace::generation() const { return state_->code.generation(); }

CallStack AddressSpace::Unwind(const StackCopy& copy, std::vector<uint64_t>* stack_pointers) {
  if (stack_pointers != nullptr) stack_pointers->clear();
  if (!kCanUnwind || !copy.registers.Has(Registers::kPc) || !copy.registers.Has(Registers::kSp)) {
    return {};
  }
  StackMemory memory(pid(), copy.registers.sp(), copy.bytes, copy.stopped);
  WalkedStack walked = WalkStack(copy.registers, &state_->code, &memory);
  const bool read_on = walked.complete ? walked.copied < walked.frames.size() : memory.misses() > 0;
  if (read_on && !copy.stopped) {
    state_->outer_frames.Settle(&walked, &memory);
  } else if (read_on && walked.complete) {
    state_->outer_frames.Remember(walked.frames);
  }

  CallStack stack = {.complete = walked.complete};
  stack.frames.reserve(2 * walked.frames.size());
  for (const auto& [site, sp] : walked.frames) {
    for (const Frame* frame : site->frames) stack.frames.push_back(frame);
    if (stack_pointers != nullptr) stack_pointers->resize(stack.frames.size(), sp);
  }
  return stack;
}

CallStack AddressSpace::Resolve(const std::vector<uint64_t>& return_addresses) {
  CodeMap& code = state_->code;
  CallStack stack;
  bool interrupted = false;
  for (const uint64_t return_address : return_addresses) {
    // libgcc ends its list so.
    if (return_address == 0) break;
    const uint64_t address = return_address - (interrupted ? 0 : 1);
    const CodeSite* site = code.SiteAt(address);
    if (site == nullptr && code.ReadMapsForMiss()) site = code.SiteAt(address);
    if (site == nullptr) site = CodeMap::UnmappedSite();
    stack.frames.insert(stack.frames.end(), site->frames.begin(), site->frames.end());
    stack.complete = site->rule && site->rule->outermost;
    interrupted = site->rule && site->rule->signal;
  }
  return stack;
}

std::optional<uint64_t> AddressSpace::FindSymbol(std::string_view name, std::string* module) {
  return state_->code.FindSymbol(name, module);
}

bool AddressSpace::Read(uint64_t address, void* into, size_t size) const {
  return ReadProcessMemory(pid(), address, into, size);
}

}  // namespace warpline::agent
