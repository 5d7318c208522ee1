// Arithmetic over metrics, any of which may be missing.
//
//   a + b, a - b, a * b, a / b, (a), 100, min(a, b)   as usual; a quotient by zero is absent
//   a | b               the first that is known; it binds least
//   x_{a,b}.sum         short for x_a.sum | x_b.sum
//   sum(a, b)           of those that were asked for, and unavailable if one of them is
//   some(a, b)          of those that are known, for parts that a chip may lack
//   unless_idle(a, b)   b, or 0 if a is 0
//
// sum and some give 0 only if every part is known.
// Operators stand between spaces.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace warpline::server::kernels {

struct Reading {
  enum State {
    // Not asked for, or meaningless for this kernel.
    kAbsent,
    // Asked for, and the GPU gave none.
    kUnavailable,
    kKnown,
  };
  // Unavailable unless `value` is finite.
  static Reading Of(double value);

  State state = kAbsent;
  double value = 0;
  // What it comes from. These point into a Formula.
  std::vector<std::string_view> metrics;
};

class Formula {
 public:
  using Lookup = std::function<Reading(const std::string& name)>;

  // `text` is the program's own, so a mistake in it throws std::logic_error.
  static Formula Parse(std::string_view text);

  Reading Evaluate(const Lookup& lookup) const;
  // In every spelling.
  std::vector<std::string> Names() const;

 private:
  class Parser;
  enum Kind {
    kNumber,
    kName,
    kFirst,
    kSum,
    kSome,
    kUnlessIdle,
    kMin,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide
  };

  Reading First(const Lookup& lookup) const;
  Reading Total(const Lookup& lookup) const;
  Reading UnlessIdle(const Lookup& lookup) const;
  double Apply(double left, double right) const;
  Reading Calculate(const Lookup& lookup) const;

  Kind kind_ = kNumber;
  double number_ = 0;
  std::string name_;
  std::vector<Formula> operands_;
};

}  // namespace warpline::server::kernels
