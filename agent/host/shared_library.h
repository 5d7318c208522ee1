#pragma once

#include <dlfcn.h>

#include <string>

namespace warpline::agent {

// A vendor library, opened at run time and never closed: several keep threads of their own.
class SharedLibrary {
 public:
  // What Call returns when the library lacks the function.
  static constexpr int kMissing = -1;

  explicit SharedLibrary(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_LAZY)) {}

  bool loaded() const { return handle_ != nullptr; }
  void* Find(const char* symbol) const { return loaded() ? dlsym(handle_, symbol) : nullptr; }

  // Calls a C function that returns a status. The arguments must have its parameters' exact types.
  template <typename... Args>
  int Call(const char* symbol, Args... arguments) const {
    const auto function = reinterpret_cast<int (*)(Args...)>(Find(symbol));
    return function != nullptr ? function(arguments...) : kMissing;
  }

 private:
  void* handle_;
};

}  // namespace warpline::agent
