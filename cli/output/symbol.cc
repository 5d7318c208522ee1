#include "cli/output/symbol.h"

#include <cctype>

#include "cli/output/terminal.h"

namespace warpline::cli {
namespace {

constexpr int kDeepestShown = 4;

// "void ns::f<int>(float*)" becomes "ns::f<int>".
std::string_view WithoutSignature(std::string_view name) {
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (size_t i = name.size(); i-- > 0;) {
    const char c = name[i];
    if (c == ')' || c == '>') ++depth;
    if (c == '(' || c == '<') --depth;
    if (depth == 0 && c == '(' && name.ends_with(')') && i > 0) name = name.substr(0, i);
    if (depth == 0 && c == ' ') return name.substr(i + 1);
  }
  return name;
}

std::string WithoutNamespaces(std::string_view name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)";
  std::string kept;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name.substr(i, 2) != "::" || kept.ends_with('>') ||
        (kept.ends_with(')') && !kept.ends_with(kAnonymous))) {
      kept += name[i];
      continue;
    }
    if (kept.ends_with(kAnonymous)) kept.resize(kept.size() - kAnonymous.size());
    while (!kept.empty() &&
           (std::isalnum(static_cast<unsigned char>(kept.back())) != 0 || kept.back() == '_')) {
      kept.pop_back();
    }
    ++i;
  }
  return kept;
}

// "<unnamed>::f<(int)4>", as Nsight Systems writes it, becomes "f<4>".
std::string WithoutNsightSpellings(std::string_view name) {
  constexpr std::string_view kUnnamed = "<unnamed>::";
  std::string kept;
  size_t cast = std::string::npos;
  for (const char c : name) {
    const bool starts_number = c == '-' || std::isdigit(static_cast<unsigned char>(c)) != 0;
    if (starts_number && kept.ends_with(')') && cast < kept.size()) kept.resize(cast);
    if (c == '(') cast = kept.size();
    kept += c;
    if (kept.ends_with(kUnnamed)) kept.resize(kept.size() - kUnnamed.size());
  }
  return kept;
}

// What lies deeper than `levels` in brackets becomes an ellipsis.
std::string Collapsed(std::string_view name, int levels) {
  std::string kept;
  int depth = 0;
  for (const char c : name) {
    if (c == '>' || c == ')') --depth;
    if (depth <= levels) {
      kept += c;
    } else if (!kept.ends_with("…")) {
      kept += "…";
    }
    if (c == '<' || c == '(') ++depth;
  }
  return kept;
}

}  // namespace

std::string ShortenSymbol(std::string_view name, size_t width) {
  if (Width(name) <= width) return std::string(name);
  name = WithoutSignature(name);
  if (Width(name) <= width) return std::string(name);
  std::string shorter = WithoutNamespaces(WithoutNsightSpellings(name));
  for (int levels = kDeepestShown; levels >= 1 && Width(shorter) > width; --levels) {
    shorter = Collapsed(shorter, levels);
  }
  return CutTo(shorter, width);
}

}  // namespace warpline::cli
