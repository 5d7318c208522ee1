#pragma once

#include <string>

namespace warpline::agent {

struct CounterProbe {
  enum class Answer {
    kGranted,
    kDenied,
    kBusy,
    // Warpline itself is using them.
    kTaken,
    kUnsupported,
    kNoVisibleGpu,
    kOldCupti,
    kNoPerfLibrary,
    kInconclusive,
  };
  enum class Effort {
    // Only starts CUDA and CUPTI's profiler, for a caller that will ask for the counters itself.
    kNone,
    // A yes that CUPTI gives without a CUDA context is enough.
    kLeast,
    kFull,
  };

  // Asks CUPTI for the counters of the first GPU that CUDA sees. It starts CUDA, so it belongs in a
  // process of its own.
  static CounterProbe Run(const std::string& cupti_path, Effort effort);
  // What CUPTI's answer to a request for the counters means.
  static CounterProbe Interpret(int result);

  Answer answer = Answer::kInconclusive;
  // What is unsupported, or what went wrong.
  std::string cause;
};

}  // namespace warpline::agent
