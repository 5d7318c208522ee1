#include "agent/inject/x86_64/glibc.h"

#include <pthread.h>

#include <array>
#include <cstring>

#include "agent/cpu/native/module.h"
#include "agent/cpu/native/process_files.h"
#include "agent/inject/check.h"

namespace warpline::agent {
namespace {

// glibc's __RTLD_DLOPEN.
constexpr uint64_t kPrivateDlopenFlag = 0x80000000;

uint64_t FindRestorer(pid_t pid, const Mapping& code) {
  // mov $SYS_rt_sigreturn, %rax; syscall
  constexpr std::string_view kRestorer("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9);
  constexpr uint64_t kStepBytes = uint64_t{128} << 10;
  constexpr uint64_t kMaxSearchedBytes = uint64_t{16} << 20;
  std::string piece;
  for (uint64_t done = 0; done < std::min(code.length, kMaxSearchedBytes); done += kStepBytes) {
    piece.resize(std::min(kStepBytes + kRestorer.size(), code.length - done));
    if (!ReadProcessMemory(pid, code.start + done, piece.data(), piece.size())) break;
    if (const size_t at = piece.find(kRestorer); at != std::string::npos) {
      return code.start + done + at;
    }
  }
  return 0;
}

uint64_t ExportedAddress(Module* module, const Mapping& code, std::string_view name) {
  const uint64_t bias = module->Bias(code.start, code.file_offset);
  const std::optional<uint64_t> value = module->FindSymbol(name);
  return value ? bias + *value : 0;
}

}  // namespace

Result<Glibc> Glibc::Find(pid_t pid, ModuleCache* modules) {
  const std::vector<MapsEntry> maps = ReadMapsEntries(pid);
  const MapsEntry* libc_code = FindLibcCode(maps);
  const MapsEntry* loader_code = FindLoaderCode(maps);
  if (libc_code == nullptr || loader_code == nullptr) {
    return Status(Code::kAborted, "it exited or ran another program");
  }
  Module* libc = modules->Open(pid, *libc_code);
  const auto find = [&](std::string_view name) { return ExportedAddress(libc, *libc_code, name); };
  Glibc glibc = {.code = *libc_code,
                 .mmap = find("mmap"),
                 .munmap = find("munmap"),
                 .syscall = find("syscall"),
                 .errno_location = find("__errno_location"),
                 .restorer = FindRestorer(pid, *libc_code),
                 .dlopen = find("dlopen"),
                 .dlsym = find("dlsym"),
                 .dlerror = find("dlerror"),
                 .loader_state = ExportedAddress(modules->Open(pid, *loader_code), *loader_code,
                                                 "_rtld_global")};
  if (glibc.dlopen == 0) {
    glibc.dlopen = find("__libc_dlopen_mode");
    glibc.dlsym = find("__libc_dlsym");
    glibc.dlopen_flags = kPrivateDlopenFlag;
  }
  // Both are thread-local, so their values are offsets in one block.
  const std::optional<uint64_t> error = libc->FindSymbol("errno");
  const std::optional<uint64_t> state = libc->FindSymbol("__libc_dlerror_result");
  if (error && state) glibc.dlerror_state_offset = static_cast<int64_t>(*state - *error);

  for (const uint64_t address : {glibc.mmap, glibc.munmap, glibc.syscall, glibc.errno_location,
                                 glibc.restorer, glibc.dlopen, glibc.dlsym}) {
    if (!libc_code->Holds(address)) {
      return Status(Code::kFailedPrecondition, "its C library is not a glibc that has dlopen");
    }
  }
  return glibc;
}

// The locks' places differ by version, but a recursive mutex that is held is easy to tell from the
// pointers and counts around it.
pid_t Glibc::LoaderLockHolder(pid_t pid) const {
  constexpr size_t kSearchedBytes = 3072;
  std::array<char, kSearchedBytes> state;
  if (!ReadProcessMemory(pid, loader_state, state.data(), state.size())) return 0;
  for (size_t at = 0; at + sizeof(pthread_mutex_t) <= state.size(); at += sizeof(uint64_t)) {
    pthread_mutex_t mutex;
    std::memcpy(&mutex, state.data() + at, sizeof mutex);
    const auto& fields = mutex.__data;
    if (fields.__kind == PTHREAD_MUTEX_RECURSIVE && fields.__nusers == 1 && fields.__count > 0 &&
        fields.__owner > 0 && (fields.__lock == 1 || fields.__lock == 2)) {
      return fields.__owner;
    }
  }
  return 0;
}

}  // namespace warpline::agent
