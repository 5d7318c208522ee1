// Tells growth that goes on from warm-up, one-offs, sawteeth and noise.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace warpline::server {

// Fewer levels cannot tell growth from warm-up.
constexpr size_t kLeastTrendLevels = 7;
// One in each quarter.
constexpr size_t kLeastTrendRises = 4;

// `levels` are bytes, one for each step. Returns the bytes a step if they rise from the first step
// to the last, and are not slowing to a stop. docs/diagnosis.md gives the rules.
std::optional<double> SustainedGrowthOf(std::span<const double> levels);

// The most by which a level exceeds an earlier one.
double LargestRiseOf(std::span<const double> levels);

}  // namespace warpline::server
