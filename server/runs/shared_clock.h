// The clock by which hosts start together and their reports are aligned.
#pragma once

#include <cstdint>
#include <string>

namespace warpline::server {

// It never steps, and was Unix time when this process first read it.
int64_t SharedClockNs();
// Another for each process.
const std::string& SharedClockName();

}  // namespace warpline::server
