// The server's operator new. Analyses fill arrays of hundreds of megabytes once, and faulting those
// in 4 KiB at a time costs as much as the analysis. Most distributions grant huge pages only to
// memory that asks for them.

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

constexpr size_t kPageBytes = 4096;
constexpr size_t kLargeBytes = size_t{8} << 20;

}  // namespace

void* operator new(size_t bytes) {
  auto* memory = static_cast<char*>(std::malloc(std::max<size_t>(1, bytes)));
  if (memory == nullptr) throw std::bad_alloc();
  if (bytes >= kLargeBytes) {
    // Whole pages, or the advice would split the mapping.
    const size_t offset = reinterpret_cast<uintptr_t>(memory) % kPageBytes;
    madvise(memory - offset, bytes + offset, MADV_HUGEPAGE);
  }
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
