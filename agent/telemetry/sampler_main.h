// `warpline-agent sample`: the process that samples the GPUs, and keeps NVIDIA's libraries, with
// their crashes and hangs, out of the agent.
#pragma once

#include <string>

namespace warpline::agent {

// Obeys the packets on its standard input, and answers there, until the agent closes it.
[[noreturn]] void SampleGpusAndExit(const std::string& cupti_path);

}  // namespace warpline::agent
