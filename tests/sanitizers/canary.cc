// Commits the fault that its argument names, to show that a finding would be seen.

#include <climits>
#include <memory>
#include <string_view>
#include <thread>

int main(int argc, char** argv) {
  const std::string_view fault = argc == 2 ? argv[1] : "";
  const auto number = std::make_unique<volatile int>(INT_MAX);
  if (fault == "heap-buffer-overflow") return number.get()[argc - 1];
  if (fault == "signed integer overflow") return *number + argc;
  if (fault == "data race") {
    const std::jthread other([&] { *number = 1; });
    *number = 2;
  }
  return 0;
}
