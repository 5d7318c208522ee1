// What the programs' static libraries ask of a new glibc, written with what glibc 2.28 has on
// x86-64. cmake/glibc.cmake has the linker send every use of NAME to __wrap_NAME.

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <ctime>

asm(".symver old_start_main, __libc_start_main@GLIBC_2.2.5\n"
    ".symver old_exp, exp@GLIBC_2.2.5\n"
    ".symver old_exp2, exp2@GLIBC_2.2.5\n"
    ".symver old_log, log@GLIBC_2.2.5\n"
    ".symver old_log2, log2@GLIBC_2.2.5\n"
    ".symver old_pow, pow@GLIBC_2.2.5\n"
    ".symver old_hypot, hypot@GLIBC_2.2.5");

namespace warpline::glibc {

// ---- Starting

using Main = int(int, char**, char**);
using Initializer = void(int, char**, char**);
using Finalizer = void();

int OldStartMain(Main*, int, char**, Initializer*, Finalizer*, Finalizer*,
                 void*) asm("old_start_main");
void InitSection() asm("_init");
extern Initializer* const kFirstInitializer[] asm("__init_array_start");
extern Initializer* const kEndOfInitializers[] asm("__init_array_end");

static void RunInitializers(int argc, char** argv, char** environment) {
  InitSection();
  for (auto* const* each = kFirstInitializer; each != kEndOfInitializers; ++each) {
    (*each)(argc, argv, environment);
  }
}

// Before 2.34 a program ran its own constructors. Later versions still let it.
int StartMain(Main*, int, char**, Initializer*, Finalizer*, Finalizer*,
              void*) asm("__wrap___libc_start_main");
int StartMain(Main* entry, int argc, char** argv, Initializer* /*init*/, Finalizer* fini,
              Finalizer* loader_fini, void* stack_end) {
  return OldStartMain(entry, argc, argv, RunInitializers, fini, loader_fini, stack_end);
}

// Zero is always safe: it makes reference counts atomic.
char single_threaded asm("__wrap___libc_single_threaded") = 0;

// ---- Mathematics, whose new versions only dropped System V's error handling

double OldExp(double) asm("old_exp");
double Exp(double) asm("__wrap_exp");
double Exp(double x) { return OldExp(x); }

double OldExp2(double) asm("old_exp2");
double Exp2(double) asm("__wrap_exp2");
double Exp2(double x) { return OldExp2(x); }

double OldLog(double) asm("old_log");
double Log(double) asm("__wrap_log");
double Log(double x) { return OldLog(x); }

double OldLog2(double) asm("old_log2");
double Log2(double) asm("__wrap_log2");
double Log2(double x) { return OldLog2(x); }

double OldPow(double, double) asm("old_pow");
double Pow(double, double) asm("__wrap_pow");
double Pow(double x, double y) { return OldPow(x, y); }

double OldHypot(double, double) asm("old_hypot");
double Hypot(double, double) asm("__wrap_hypot");
double Hypot(double x, double y) { return OldHypot(x, y); }

// ---- System calls. On x86-64 the kernel, stat and stat64 share one structure.

int StatAt(int, const char*, struct stat*, int) asm("__wrap_fstatat");
int StatAt(int directory, const char* path, struct stat* info, int flags) {
  return static_cast<int>(syscall(SYS_newfstatat, directory, path, info, flags));
}

int Stat(const char*, struct stat*) asm("__wrap_stat");
int Stat(const char* path, struct stat* info) { return StatAt(AT_FDCWD, path, info, 0); }

int StatLink(const char*, struct stat*) asm("__wrap_lstat");
int StatLink(const char* path, struct stat* info) {
  return StatAt(AT_FDCWD, path, info, AT_SYMLINK_NOFOLLOW);
}

int StatFile(int, struct stat*) asm("__wrap_fstat");
int StatFile(int fd, struct stat* info) { return static_cast<int>(syscall(SYS_fstat, fd, info)); }

int Stat64(const char*, struct stat*) asm("__wrap_stat64");
int Stat64(const char* path, struct stat* info) { return Stat(path, info); }

int StatLink64(const char*, struct stat*) asm("__wrap_lstat64");
int StatLink64(const char* path, struct stat* info) { return StatLink(path, info); }

int StatFile64(int, struct stat*) asm("__wrap_fstat64");
int StatFile64(int fd, struct stat* info) { return StatFile(fd, info); }

pid_t ThreadId() asm("__wrap_gettid");
pid_t ThreadId() { return static_cast<pid_t>(syscall(SYS_gettid)); }

uint32_t Random() asm("__wrap_arc4random");
uint32_t Random() {
  uint32_t value = 0;
  if (getentropy(&value, sizeof value) != 0) std::abort();
  return value;
}

// ---- Functions that are newer than 2.28

const char* SignalAbbreviation(int) asm("__wrap_sigabbrev_np");
const char* SignalAbbreviation(int signal) {
  static constexpr std::array<const char*, 32> kNames = {
      nullptr, "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
      "SEGV",  "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
      "TTOU",  "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  return static_cast<size_t>(signal) < kNames.size() ? kNames[signal] : nullptr;
}

// Where glibc lacks it, the deadline is moved to the wall clock, so setting that clock back
// lengthens a wait that is under way.
int WaitOnClock(pthread_cond_t*, pthread_mutex_t*, clockid_t,
                const timespec*) asm("__wrap_pthread_cond_clockwait");
int WaitOnClock(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                const timespec* deadline) {
  static const auto kNative =
      reinterpret_cast<decltype(&WaitOnClock)>(dlsym(RTLD_DEFAULT, "pthread_cond_clockwait"));
  if (kNative != nullptr) return kNative(condition, mutex, clock, deadline);

  constexpr int64_t kSecond = 1'000'000'000;
  timespec now{};
  timespec wall{};
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  // The borrowed second keeps the sum positive.
  const int64_t nanoseconds = kSecond + wall.tv_nsec + deadline->tv_nsec - now.tv_nsec;
  wall.tv_sec += deadline->tv_sec - now.tv_sec - 1 + nanoseconds / kSecond;
  wall.tv_nsec = nanoseconds % kSecond;
  return pthread_cond_timedwait(condition, mutex, &wall);
}

#if __GLIBC_PREREQ(2, 35)
// For libgcc, which reads only where the unwind tables of the file that holds `address` are.
int FindObject(void*, dl_find_object*) asm("__wrap__dl_find_object");
int FindObject(void* address, dl_find_object* result) {
  struct Search {
    uintptr_t address;
    uintptr_t tables;
  } search = {reinterpret_cast<uintptr_t>(address), 0};
  const auto visit = [](dl_phdr_info* file, size_t, void* data) {
    auto* wanted = static_cast<Search*>(data);
    bool holds = false;
    wanted->tables = 0;
    for (const auto* part = file->dlpi_phdr; part != file->dlpi_phdr + file->dlpi_phnum; ++part) {
      const uintptr_t start = file->dlpi_addr + part->p_vaddr;
      if (part->p_type == PT_GNU_EH_FRAME) wanted->tables = start;
      if (part->p_type == PT_LOAD && wanted->address - start < part->p_memsz) holds = true;
    }
    return holds ? 1 : 0;
  };
  if (dl_iterate_phdr(visit, &search) == 0) return -1;
  *result = {};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
  result->dlfo_eh_frame = reinterpret_cast<void*>(search.tables);
  return 0;
}
#endif

}  // namespace warpline::glibc
