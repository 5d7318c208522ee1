#include "server/analysis/kernels/formula.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "common/text.h"

namespace warpline::server::kernels {
namespace {

void AddMetrics(const Reading& from, Reading* to) {
  for (const std::string_view metric : from.metrics) {
    if (std::ranges::count(to->metrics, metric) == 0) to->metrics.push_back(metric);
  }
}

}  // namespace

Reading Reading::Of(double value) {
  return std::isfinite(value) ? Reading{kKnown, value} : Reading{kUnavailable};
}

class Formula::Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  Formula Whole() {
    Formula formula = Expression(0);
    Require(Trim(rest_).empty());
    return formula;
  }

 private:
  struct Operator {
    std::string_view sign;
    Kind kind;
    int level;
  };
  static constexpr int kLevels = 3;
  static constexpr std::array<Operator, 5> kOperators = {{{"|", kFirst, 0},
                                                          {"+", kAdd, 1},
                                                          {"-", kSubtract, 1},
                                                          {"*", kMultiply, 2},
                                                          {"/", kDivide, 2}}};

  void Require(bool holds) const {
    if (!holds) throw std::logic_error(Format("malformed formula '{}'", text_));
  }

  bool Take(std::string_view token) {
    rest_ = Trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  const Operator* TakeOperator(int level) {
    for (const Operator& one : kOperators) {
      if (one.level == level && Take(one.sign)) return &one;
    }
    return nullptr;
  }

  Formula Expression(int level) {
    if (level == kLevels) return Operand();
    Formula left = Expression(level + 1);
    while (const Operator* taken = TakeOperator(level)) {
      Formula joined;
      joined.kind_ = taken->kind;
      joined.operands_.push_back(std::move(left));
      joined.operands_.push_back(Expression(level + 1));
      left = std::move(joined);
    }
    return left;
  }

  Formula Operand() {
    Formula formula;
    if (const bool is_min = Take("min("); is_min || Take("unless_idle(")) {
      formula.kind_ = is_min ? kMin : kUnlessIdle;
      formula.operands_.push_back(Expression(0));
      Require(Take(","));
      formula.operands_.push_back(Expression(0));
    } else if (const bool is_sum = Take("sum("); is_sum || Take("some(")) {
      formula.kind_ = is_sum ? kSum : kSome;
      do formula.operands_.push_back(Expression(0));
      while (Take(","));
    } else if (Take("(")) {
      formula = Expression(0);
    } else {
      return Word(TakeWord());
    }
    Require(Take(")"));
    return formula;
  }

  std::string TakeWord() {
    size_t end = 0;
    for (bool in_braces = false; end < rest_.size(); ++end) {
      const char next = rest_[end];
      if (next == ' ' || next == ')' || (next == ',' && !in_braces)) break;
      in_braces = next == '{' || (in_braces && next != '}');
    }
    Require(end > 0);
    std::string word(rest_.substr(0, end));
    rest_.remove_prefix(end);
    return word;
  }

  Formula Word(const std::string& word) const {
    Formula formula;
    const size_t open = word.find('{');
    if (const std::optional<int64_t> number = ParseInteger<int64_t>(word)) {
      formula.number_ = static_cast<double>(*number);
    } else if (open == word.npos) {
      formula.kind_ = kName;
      formula.name_ = word;
    } else {
      const size_t close = word.find('}', open);
      Require(close != word.npos);
      formula.kind_ = kFirst;
      for (const auto part :
           Split(std::string_view(word).substr(open + 1, close - open - 1), ',')) {
        formula.operands_.push_back(
            Word(Format("{}{}{}", word.substr(0, open), part, word.substr(close + 1))));
      }
    }
    return formula;
  }

  std::string_view text_;
  std::string_view rest_;
};

Formula Formula::Parse(std::string_view text) { return Parser(text).Whole(); }

Reading Formula::First(const Lookup& lookup) const {
  Reading best;
  for (const Formula& operand : operands_) {
    Reading next = operand.Evaluate(lookup);
    if (next.state > best.state) best = std::move(next);
    if (best.state == Reading::kKnown) break;
  }
  return best;
}

Reading Formula::Total(const Lookup& lookup) const {
  Reading total = {Reading::kKnown};
  Reading refused;
  bool is_whole = true;
  for (const Formula& operand : operands_) {
    const Reading part = operand.Evaluate(lookup);
    if (part.state == Reading::kKnown) {
      total.value += part.value;
      AddMetrics(part, &total);
      continue;
    }
    is_whole = false;
    refused.state = std::max(refused.state, part.state);
    AddMetrics(part, &refused);
  }
  if (!is_whole && total.value == 0) return refused;
  if (kind_ == kSum && refused.state == Reading::kUnavailable) return refused;
  if (!std::isfinite(total.value)) total.state = Reading::kUnavailable;
  return total;
}

Reading Formula::UnlessIdle(const Lookup& lookup) const {
  Reading result = operands_[1].Evaluate(lookup);
  const Reading load = operands_[0].Evaluate(lookup);
  if (result.state == Reading::kKnown && load.state == Reading::kKnown && load.value == 0) {
    result.value = 0;
    AddMetrics(load, &result);
  }
  return result;
}

double Formula::Apply(double left, double right) const {
  switch (kind_) {
    case kAdd:
      return left + right;
    case kSubtract:
      return left - right;
    case kMultiply:
      return left * right;
    case kDivide:
      return left / right;
    default:
      return std::min(left, right);
  }
}

Reading Formula::Calculate(const Lookup& lookup) const {
  const Reading left = operands_[0].Evaluate(lookup);
  if (left.state == Reading::kAbsent) return {};
  const Reading right = operands_[1].Evaluate(lookup);
  Reading result = {std::min(left.state, right.state)};
  if (result.state == Reading::kKnown) {
    if (kind_ == kDivide && right.value == 0) return {};
    result = Reading::Of(Apply(left.value, right.value));
  }
  if (result.state == Reading::kAbsent) return {};
  AddMetrics(left, &result);
  AddMetrics(right, &result);
  return result;
}

Reading Formula::Evaluate(const Lookup& lookup) const {
  if (kind_ == kNumber) return Reading::Of(number_);
  if (kind_ == kName) return lookup(name_);
  if (kind_ == kFirst) return First(lookup);
  if (kind_ == kUnlessIdle) return UnlessIdle(lookup);
  return kind_ == kSum || kind_ == kSome ? Total(lookup) : Calculate(lookup);
}

std::vector<std::string> Formula::Names() const {
  if (kind_ == kName) return {name_};
  std::vector<std::string> names;
  for (const Formula& operand : operands_) {
    for (std::string& name : operand.Names()) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace warpline::server::kernels
