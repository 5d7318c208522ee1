// libiberty, because libstdc++'s demangler refuses names past 1,024 characters, which CUTLASS and
// PyTorch exceed, and cannot be stopped on a name that expands without end.
#include "common/demangle.h"

// glibc declares it already, with another signature.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <csetjmp>

namespace warpline {
namespace {

// The demangler's stack use grows with the name.
constexpr size_t kMaxMangledBytes = size_t{8} << 10;
constexpr size_t kMaxDemangledBytes = size_t{64} << 10;

struct DemangleOutput {
  std::string* text;
  std::jmp_buf too_long;
};

// This entry point allocates only on the stack, so jumping out of it leaks nothing.
bool TryDemangle(const char* name, std::string* text) {
  DemangleOutput output = {text};
  if (setjmp(output.too_long) != 0) return false;
  const auto append = [](const char* piece, size_t size, void* opaque) {
    auto* out = static_cast<DemangleOutput*>(opaque);
    if (out->text->size() + size > kMaxDemangledBytes) std::longjmp(out->too_long, 1);
    out->text->append(piece, size);
  };
  return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append,
                                    &output) != 0;
}

}  // namespace

std::string Demangle(const std::string& name) {
  std::string text;
  if (!name.starts_with("_Z") || name.size() > kMaxMangledBytes) return name;
  return TryDemangle(name.c_str(), &text) ? text : name;
}

}  // namespace warpline
