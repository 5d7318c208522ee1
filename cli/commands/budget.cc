#include "cli/commands/budget.h"

#include <cctype>
#include <cmath>

#include "cli/output/json_object.h"
#include "common/json.h"
#include "common/peak_subject.h"
#include "common/quantity.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

Result<v1::Subject> ParseSubject(const std::string& word) {
  std::vector<std::string> known;
  for (int number = v1::SUBJECT_FAST_STEP; number <= v1::Subject_MAX; ++number) {
    known.push_back(EnumWord(v1::Subject_descriptor(), number));
    if (known.back() == Lowercase(Trim(word))) return static_cast<v1::Subject>(number);
  }
  return Error(Code::kInvalidArgument, "the subject '{}' is none of {}", word, Join(known, ", "));
}

// Also as Warpline prints a time: "12.5 µs".
Result<int64_t> ParseBudgetTime(std::string text) {
  std::erase(text, ' ');
  constexpr std::string_view kMicroseconds = "µs";
  if (text.ends_with(kMicroseconds)) {
    text = Format("{}us", text.substr(0, text.size() - kMicroseconds.size()));
  }
  if (!text.empty() && std::isdigit(static_cast<unsigned char>(text.back())) != 0) {
    return Error(Code::kInvalidArgument, "the time '{}' needs a unit, such as ms", text);
  }
  return ParseDuration(text);
}

Status AddPeakLimits(const v1::Budget::Entry& entry, const v1::Limit& limit,
                     std::vector<v1::Limit>* limits) {
  if (entry.has_max_time() || entry.has_max_count() || entry.has_max_slowdown() ||
      (!entry.has_max_size() && !entry.has_max_growth())) {
    return Error(Code::kInvalidArgument, "{} takes max_size or max_growth, and no other limit",
                 entry.subject());
  }
  if (entry.has_max_size()) {
    ASSIGN_OR_RETURN(const uint64_t bytes, ParseMemoryLimit(entry.max_size()));
    limits->emplace_back(limit).set_max_bytes(bytes);
  }
  if (entry.has_max_growth()) {
    ASSIGN_OR_RETURN(const double percent, ParsePercent(entry.max_growth()));
    limits->emplace_back(limit).set_max_growth_percent(percent);
  }
  return {};
}

Status AddLimits(const v1::Budget::Entry& entry, std::vector<v1::Limit>* limits) {
  v1::Limit limit;
  ASSIGN_OR_RETURN(const v1::Subject subject, ParseSubject(entry.subject()));
  if ((subject < v1::SUBJECT_KERNEL || IsPeak(subject)) && !entry.name().empty()) {
    return Error(Code::kInvalidArgument, "{} takes no name", entry.subject());
  }
  limit.set_subject(subject);
  limit.set_name(std::string(Trim(entry.name())));
  if (IsPeak(subject)) return AddPeakLimits(entry, limit, limits);
  if (entry.has_max_size() || entry.has_max_growth()) {
    return Status(Code::kInvalidArgument,
                  "max_size and max_growth are for a peak, such as peak_memory");
  }
  if (!entry.has_max_time() && !entry.has_max_count() && !entry.has_max_slowdown()) {
    return Status(Code::kInvalidArgument, "it needs max_time, max_count or max_slowdown");
  }
  if (entry.has_max_time()) {
    ASSIGN_OR_RETURN(const int64_t time_ns, ParseBudgetTime(entry.max_time()));
    limits->emplace_back(limit).set_max_ns(time_ns);
  }
  if (entry.has_max_count()) {
    if (!std::isfinite(entry.max_count()) || entry.max_count() < 0) {
      return Status(Code::kInvalidArgument, "max_count must be 0 or more");
    }
    limits->emplace_back(limit).set_max_count(entry.max_count());
  }
  if (entry.has_max_slowdown()) {
    ASSIGN_OR_RETURN(const double percent, ParsePercent(entry.max_slowdown()));
    limits->emplace_back(limit).set_max_slowdown_percent(percent);
  }
  return {};
}

}  // namespace

Result<double> ParsePercent(std::string_view text) {
  std::string_view digits = Trim(text);
  const bool has_sign = digits.ends_with('%');
  if (has_sign) digits = Trim(digits.substr(0, digits.size() - 1));
  double percent = 0;
  const char* end = digits.data() + digits.size();
  const auto [rest, error] = std::from_chars(digits.data(), end, percent, std::chars_format::fixed);
  if (error != std::errc() || rest != end || !std::isfinite(percent) || percent < 0) {
    return Error(Code::kInvalidArgument, "'{}' is not a percentage like 5% or 2.5%", text);
  }
  if (!has_sign && percent > 0 && percent < 1) {
    return Error(Code::kInvalidArgument, "'{}' may mean {:g}% or {:g}%; add the sign", text,
                 percent, 100 * percent);
  }
  return percent;
}

Result<uint64_t> ParseMemoryLimit(std::string text) {
  std::erase(text, ' ');
  ASSIGN_OR_RETURN(const uint64_t bytes, ParseSize(text));
  if (text != "0" && std::isdigit(static_cast<unsigned char>(text.back())) != 0) {
    return Error(Code::kInvalidArgument, "the size '{}' needs a unit, such as GiB", text);
  }
  return bytes;
}

Result<std::vector<v1::Limit>> ParseBudget(std::string_view json) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (json.starts_with(kByteOrderMark)) json.remove_prefix(kByteOrderMark.size());
  if (!IsUtf8(json) || json.find('\0') != std::string_view::npos) {
    return Status(Code::kInvalidArgument, "it is not text in UTF-8");
  }
  v1::Budget budget;
  if (!Trim(json).empty()) {
    RETURN_IF_ERROR(MessageFromJson(json, &budget));
  }
  std::vector<v1::Limit> limits;
  for (int i = 0; i < budget.limits_size(); ++i) {
    RETURN_IF_ERROR(AddLimits(budget.limits(i), &limits).In(Format("limit {}", i + 1)));
  }
  if (limits.empty()) return Status(Code::kInvalidArgument, "it holds no limits");
  return limits;
}

}  // namespace warpline::cli
