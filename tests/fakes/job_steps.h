// Steps of the fake CUDA program that are no CUDA calls: what else a job does to its collector.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace warpline::fakes {

using StepTable = std::map<std::string, std::function<void(const std::string&)>>;

// Ends the program unless `condition` holds.
void Require(bool condition, const char* what);
void SayReady();
StepTable JobSteps();

}  // namespace warpline::fakes
