// For the catalog's own sources.
#pragma once

#include <variant>
#include <vector>

#include "common/text.h"
#include "server/store/query.h"

namespace warpline::server {

// What follows WHERE, built up in parts. What a user wrote is only ever among the values.
class Condition {
 public:
  template <typename... Values>
  void Require(std::string_view sql, const Values&... values) {
    sql_ += Format(" AND ({})", sql);
    (values_.emplace_back(values), ...);
  }

  // An empty list admits every row, and so does the expression `unless` where it is true.
  void RequireAmong(std::string_view column,
                    const google::protobuf::RepeatedPtrField<std::string>& list,
                    std::string_view unless = "0") {
    if (list.empty()) return;
    const std::vector<std::string_view> marks(list.size(), "?");
    sql_ += Format(" AND ({} OR {} IN ({}))", unless, column, Join(marks, ", "));
    values_.insert(values_.end(), list.begin(), list.end());
  }

  // `sql` has {0} for each place that takes the whole of `list`. An empty list admits every row.
  void RequireOf(std::string_view sql,
                 const google::protobuf::RepeatedPtrField<std::string>& list) {
    if (list.empty()) return;
    const std::string marks = Join(std::vector<std::string_view>(list.size(), "?"), ", ");
    Require(Format(fmt::runtime(sql), marks));
    for (size_t at = sql.find("{0}"); at != std::string_view::npos; at = sql.find("{0}", at + 1)) {
      values_.insert(values_.end(), list.begin(), list.end());
    }
  }

  const std::string& sql() const { return sql_; }

  void AddValuesTo(Query* query) const {
    for (const auto& value : values_) std::visit([&](const auto& one) { query->Add(one); }, value);
  }

 private:
  std::string sql_ = "1";
  std::vector<std::variant<std::string, int64_t>> values_;
};

}  // namespace warpline::server
