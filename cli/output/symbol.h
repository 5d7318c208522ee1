#pragma once

#include <string>
#include <string_view>

namespace warpline::cli {

// A C++ function's name in at most `width` columns. The return type and parameters go first, then
// namespaces, then template arguments from the innermost out: those tell PyTorch's kernels apart.
std::string ShortenSymbol(std::string_view name, size_t width);

}  // namespace warpline::cli
