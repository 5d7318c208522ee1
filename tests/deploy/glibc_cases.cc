// Prints what the functions of deploy/glibc/compat.cc do, a line for each kind.

#include <sys/stat.h>

#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstring>
#include <future>
#include <iostream>
#include <stdexcept>

int main(int argc, char** /*argv*/) {
  for (int signal = -1; signal < 40; ++signal) {
    const char* name = sigabbrev_np(signal);
    std::cout << (signal < 0 ? "" : " ") << (name != nullptr ? name : "-");
  }

  // A wait that ends before its deadline counts as a wake-up, and asks the predicate again.
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable never;
  int asked = 0;
  never.wait_for(lock, std::chrono::milliseconds(50), [&] { return ++asked < 0; });
  std::cout << (asked <= 3 ? "\nwaited in one piece\n" : "\nspun\n");

  try {
    std::async(std::launch::async, [] { throw std::runtime_error("7"); }).get();
  } catch (const std::runtime_error& error) {
    std::cout << "caught " << error.what() << '\n';
  }

  // From argc, so that the compiler cannot work these out.
  const double one = argc;
  std::cout << std::pow(2 * one, 10 * one) << ' ' << std::log2(1024 * one) << ' '
            << std::hypot(3 * one, std::exp(std::log(4 * one))) << '\n';

  struct stat link {};
  struct stat target {};
  lstat("/proc/self", &link);
  stat("/proc/self", &target);
  std::cout << (S_ISLNK(link.st_mode) ? "link" : "other") << ' '
            << (S_ISDIR(target.st_mode) ? "directory" : "other") << '\n';
}
