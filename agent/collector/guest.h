// Small tools for code that runs inside someone else's program, without a C++ runtime.
#pragma once

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/clock.h"

namespace warpline::collector {

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

class BlockSignals {
 public:
  BlockSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved_);
  }
  BlockSignals(const BlockSignals&) = delete;
  ~BlockSignals() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_{};
};

class Lock {
 public:
  explicit Lock(pthread_mutex_t* mutex) : mutex_(mutex) { pthread_mutex_lock(mutex_); }
  Lock(const Lock&) = delete;
  ~Lock() { pthread_mutex_unlock(mutex_); }

 private:
  pthread_mutex_t* mutex_;
};

// Zeroed pages, or null. Unlike malloc, it is safe in a signal handler or an annotated allocator.
inline void* MapPages(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

inline timespec ToTimespec(int64_t ns) { return {ns / kSecond, ns % kSecond}; }

inline void SleepNs(int64_t ns) {
  const timespec duration = ToTimespec(ns);
  nanosleep(&duration, nullptr);
}

// A detached thread. The program's signals must not be delivered to one that it does not know.
inline bool StartThread(void* (*work)(void*)) {
  const BlockSignals block_signals;
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, work, nullptr) != 0) return false;
  pthread_setname_np(thread, "warpline");
  pthread_detach(thread);
  return true;
}

// glibc has gettid only from 2.30.
inline uint32_t ThreadId() { return static_cast<uint32_t>(syscall(SYS_gettid)); }

}  // namespace warpline::collector
