// Steps of the fake CUDA program that use GPU 0's memory in ways that only `--trace memory` shows.
#pragma once

#include "tests/fakes/job_steps.h"

namespace warpline::fakes {

StepTable MemorySteps();

}  // namespace warpline::fakes
