#include "tests/fakes/job_steps.h"

#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace warpline::fakes {
namespace {

using Argument = const std::string&;

constexpr int kFirstReusedFd = 3;
constexpr int kLastReusedFd = 20;

nvtxRangeId_t started_range;
nvtxDomainHandle_t named_domain;
nvtxStringHandle_t registered_text;

// Until a byte comes on stdin, or its end.
void Pause() {
  SayReady();
  char byte = 0;
  Require(read(STDIN_FILENO, &byte, 1) >= 0, "read");
}

// Thread n pushes and pops ranges named n until the program ends.
void AnnotateFromThreads(Argument count) {
  for (int n = 0; n < std::stoi(count); ++n) {
    std::thread([name = std::to_string(n)] {
      while (true) {
        for (int i = 0; i < 200; ++i) {
          nvtxRangePushA(name.c_str());
          nvtxRangePop();
        }
        usleep(500);
      }
    }).detach();
  }
}

void RegisterText(Argument text) {
  named_domain = nvtxDomainCreateA("domain");
  registered_text = nvtxDomainRegisterStringA(named_domain, text.c_str());
}

void MarkRegistered() {
  nvtxEventAttributes_t mark{};
  mark.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  mark.message.registered = registered_text;
  nvtxDomainMarkEx(named_domain, &mark);
}

// Every number that the collector might hold now stands for a pipe with one byte in it.
void ReuseFds() {
  std::array<int, 2> ends{};
  Require(pipe(ends.data()) == 0 && write(ends[1], "x", 1) == 1, "fill a pipe");
  for (int fd = kFirstReusedFd; fd <= kLastReusedFd; ++fd) {
    Require(dup2(ends[0], fd) == fd, "reuse a descriptor");
  }
}

void CheckReusedFds() {
  for (int fd = kFirstReusedFd; fd <= kLastReusedFd; ++fd) {
    Require(fcntl(fd, F_GETPIPE_SZ) > 0, "keep a descriptor");
  }
  char byte = 0;
  Require(read(kFirstReusedFd, &byte, 1) == 1, "find what was in the pipe");
}

// True in the child. The parent returns once that has ended.
bool ForkAndWait() {
  const pid_t child = fork();
  if (child == 0) return true;
  int status = 0;
  Require(waitpid(child, &status, 0) == child && status == 0, "end the forked child");
  return false;
}

// The child runs the exit handlers that it inherits.
void Fork() {
  if (ForkAndWait()) std::exit(0);
}

void GoOnInChild() {
  if (!ForkAndWait()) _exit(0);
}

}  // namespace

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "fake_cuda: failed to %s\n", what);
  _exit(1);
}

void SayReady() { Require(write(STDOUT_FILENO, "ready\n", 6) == 6, "print"); }

StepTable JobSteps() {
  return {
      {"pause", [](Argument) { Pause(); }},
      {"annotate_from", AnnotateFromThreads},
      {"start", [](Argument name) { started_range = nvtxRangeStartA(name.c_str()); }},
      {"end", [](Argument) { nvtxRangeEnd(started_range); }},
      {"name_thread", [](Argument name) { nvtxNameOsThreadA(gettid(), name.c_str()); }},
      {"register", RegisterText},
      {"mark_registered", [](Argument) { MarkRegistered(); }},
      {"reuse_fds", [](Argument) { ReuseFds(); }},
      {"check_reused_fds", [](Argument) { CheckReusedFds(); }},
      {"fork", [](Argument) { Fork(); }},
      {"go_on_in_child", [](Argument) { GoOnInChild(); }},
  };
}

}  // namespace warpline::fakes
