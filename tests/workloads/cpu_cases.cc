// Known uses of the CPU, built without frame pointers: cpu_cases CASE [ROUNDS], or
// cpu_cases deny PROGRAM [ARGS...], which runs a program that may not call perf_event_open.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

namespace cpu_cases {

// Keeps the call before it from becoming a jump, which would leave no frame.
inline void StayOnStack() { asm volatile("" ::: "memory"); }

// A tenth of a millisecond or so for each part.
[[gnu::noinline]] void Spin(int parts) {
  uint64_t state = 1;
  for (int i = 0; i < parts * 100'000; ++i) {
    state = state * 6364136223846793005U + 1;
    asm volatile("" : "+r"(state));
  }
}

[[gnu::noinline]] void Seventy(int scale) {
  Spin(7 * scale);
  StayOnStack();
}

[[gnu::noinline]] void Thirty(int scale) {
  Spin(3 * scale);
  StayOnStack();
}

// Rounds differ in length, so that they cannot keep step with the samples.
[[gnu::noinline]] void Split(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    Seventy(5 + round % 11);
    Thirty(5 + round % 11);
  }
  StayOnStack();
}

[[gnu::noinline]] void Descend(int depth, int rounds) {
  std::array<char, 4096> locals{};
  asm volatile("" : : "r"(locals.data()) : "memory");
  depth == 0 ? Split(rounds) : Descend(depth - 1, rounds);
  StayOnStack();
}

// Runs until it has had the core for 10 ms a round. Its time grows with every interruption, but
// unlike that of Split it does not follow the core's speed.
[[gnu::noinline]] void HoldCore(int rounds) {
  using std::chrono_literals::operator""ns;
  auto left = std::chrono::nanoseconds(std::chrono::milliseconds(10)) * rounds;
  for (auto last = std::chrono::steady_clock::now(); left > 0ns;) {
    const auto now = std::chrono::steady_clock::now();
    if (now - last < 500ns) left -= now - last;
    last = now;
  }
}

[[gnu::noinline]] void Nap() {
  usleep(300'000);
  StayOnStack();
}

void KeepToThisCore() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  sched_setaffinity(0, sizeof cores, &cores);
  std::printf("core=%d\n", sched_getcpu());
}

template <typename Work>
std::thread Named(const char* name, Work work) {
  return std::thread([=] {
    pthread_setname_np(pthread_self(), name);
    work();
  });
}

void States() {
  Nap();
  KeepToThisCore();
  std::thread rival = Named("rival", [] { Spin(500); });
  Spin(500);
  rival.join();
}

void TouchPages() {
  constexpr size_t kBytes = size_t{3000} * 4096;
  void* memory = mmap(nullptr, kBytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, kBytes, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < kBytes; i += 4096) static_cast<volatile char*>(memory)[i] = 1;
}

void Counts() {
  std::thread toucher = Named("toucher", TouchPages);
  std::thread sleeper = Named("sleeper", [] {
    for (int i = 0; i < 50; ++i) usleep(1000);
  });
  toucher.join();
  sleeper.join();
}

void PingPong(int rounds) {
  KeepToThisCore();
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  if (pipe(there.data()) != 0 || pipe(back.data()) != 0) std::abort();
  const auto play = [rounds](int from, int to) {
    char ball = 0;
    for (int i = 0; i < rounds; ++i) {
      if (read(from, &ball, 1) != 1 || write(to, &ball, 1) != 1) std::abort();
    }
  };
  std::thread other(play, there[0], back[1]);
  if (write(there[1], "o", 1) != 1) std::abort();
  play(back[0], there[1]);
  other.join();
}

int Deny(char** command) {
  std::array<sock_filter, 4> filter = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program = {filter.size(), filter.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0) {
    execv(command[0], command);
  }
  std::perror("deny");
  return 1;
}

}  // namespace cpu_cases

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  if (name == "deny" && argc > 2) return cpu_cases::Deny(argv + 2);
  const int rounds = argc > 2 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 50;
  const auto start = std::chrono::steady_clock::now();
  if (name == "split") {
    cpu_cases::Split(rounds);
  } else if (name == "hold_core") {
    cpu_cases::HoldCore(rounds);
  } else if (name == "deep") {
    cpu_cases::Named("diver", [=] { cpu_cases::Descend(24, rounds); }).join();
  } else if (name == "states") {
    cpu_cases::States();
  } else if (name == "counts") {
    cpu_cases::Counts();
  } else if (name == "ping_pong") {
    cpu_cases::PingPong(rounds);
  } else {
    return 2;
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::printf("seconds=%.6f\n", taken.count());
  return 0;
}
