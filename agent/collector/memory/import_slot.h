// Sends one library's calls of a function in another library somewhere else.
#pragma once

#include <atomic>

namespace warpline::collector {

// The entry of a library's global offset table through which it calls an imported function.
// Other threads may be calling through it at any time. It is never put back.
class ImportSlot {
 public:
  // `library` is from dlopen, and stays open. False, with nothing changed, if it does not import
  // `symbol` or the entry cannot be written. Not from two threads at once, even for two slots.
  bool Redirect(void* library, const char* symbol, void* replacement);
  // A thread that was binding the entry lazily just then has overwritten it since.
  void Mend();

  // What the library would have called. Set before the replacement can run.
  void* original() const { return original_; }

 private:
  std::atomic<void*> original_ = nullptr;
  void* replacement_ = nullptr;
  // Null unless it was still unbound.
  void** lazy_entry_ = nullptr;
};

}  // namespace warpline::collector
