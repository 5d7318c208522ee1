// Preloaded, it gives a process the clocks of another host. No real clock changes.
//
//   SKEW_MONOTONIC_NS, SKEW_WALL_NS   how far each is ahead
//   SKEW_PPM                          how much faster both run, from the true monotonic time
//   SKEW_SINCE_NS                     given here
//
// The kernel knows only the true time, so deadlines are turned back on their way to it. Those
// of a raw futex are not, and come late; so keep the clocks ahead, or such a wait would spin.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/time.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

constexpr int64_t kSecond = 1'000'000'000;

int64_t Setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoll(text) : 0;
}

template <typename Function>
Function* Next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int TrueTime(clockid_t clock, timespec* time) {
  static auto* const next = Next<int(clockid_t, timespec*)>("clock_gettime");
  return next(clock, time);
}

int64_t TrueMonotonicNs() {
  timespec now{};
  TrueTime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

int64_t SkewNs(clockid_t clock) {
  static const int64_t monotonic_ns = Setting("SKEW_MONOTONIC_NS");
  static const int64_t wall_ns = Setting("SKEW_WALL_NS");
  static const int64_t ppm = Setting("SKEW_PPM");
  static const int64_t since_ns = Setting("SKEW_SINCE_NS");
  const bool is_wall = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
  if (!is_wall && clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE) return 0;
  return (is_wall ? wall_ns : monotonic_ns) + (TrueMonotonicNs() - since_ns) * ppm / 1'000'000;
}

timespec Moved(timespec time, int64_t by_ns) {
  // Some deadlines mean "never".
  if (time.tv_sec > INT64_MAX / kSecond / 2) return time;
  const int64_t ns = time.tv_sec * kSecond + time.tv_nsec + by_ns;
  return ns < 0 ? timespec{} : timespec{ns / kSecond, ns % kSecond};
}

}  // namespace

// For a program that wants to tell the test when something truly happened.
EXPORT int64_t SkewTrueMonotonicNs() { return TrueMonotonicNs(); }

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
EXPORT int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const int result = TrueTime(clock, time);
  if (result == 0) *time = Moved(*time, SkewNs(clock));
  return result;
}

EXPORT int gettimeofday(timeval* time, void* /*zone*/) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  *time = {now.tv_sec, now.tv_nsec / 1000};
  return 0;
}

EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                  clockid_t clock, const timespec* deadline) {
  static auto* const next = Next<decltype(pthread_cond_clockwait)>("pthread_cond_clockwait");
  const timespec true_deadline = Moved(*deadline, -SkewNs(clock));
  return next(condition, mutex, clock, &true_deadline);
}

EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                  const timespec* deadline) {
  static auto* const next = Next<decltype(pthread_cond_timedwait)>("pthread_cond_timedwait");
  // The condition hides which clock it was made for, but the two are decades apart.
  const clockid_t clock = deadline->tv_sec > kSecond ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  const timespec true_deadline = Moved(*deadline, -SkewNs(clock));
  return next(condition, mutex, &true_deadline);
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
