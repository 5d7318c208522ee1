#pragma once

#include <string>

namespace warpline::agent {

struct CounterProbe {
  enum class Answer { kGranted, kDenied, kBusy, kUnsupported, kInconclusive };

  // Asks CUPTI for the first GPU's counters. It makes a CUDA context, so it takes about a second
  // and belongs in a process of its own.
  static CounterProbe Run(const std::string& cupti_path);

  Answer answer = Answer::kInconclusive;
  // What is unsupported, or what went wrong.
  std::string cause;
};

}  // namespace warpline::agent
