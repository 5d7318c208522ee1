#pragma once

#include <initializer_list>
#include <string>
#include <variant>

#include "cli/output/json_object.h"
#include "common/status.h"
#include "warpline/v1/api.pb.h"

namespace warpline::cli {

enum class OutputFormat { kTable, kCsv, kJson };

// For tables that the CLI makes itself.
struct ColumnSpec {
  const char* title;
  v1::Unit unit = v1::UNIT_TEXT;
};
v1::Table NewTable(std::initializer_list<ColumnSpec> columns);
void AddRow(v1::Table* table, std::initializer_list<std::variant<std::string, int64_t>> cells);

// For people: readable units, and the widest text shortened so that lines fit `width`. If that is
// not enough, the columns with the most `detail` are left out, and a last line names them.
std::string TableAsText(const v1::Table& table, size_t width);
// Exact. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string TableAsCsv(const v1::Table& table);
// Exact: {"name", "title", "total_rows", "notes", "rows": [{key: value}]}.
JsonObject TableAsJson(const v1::Table& table);

// The parts of those two, for a table that is written a page at a time.
std::string RowsAsCsv(const v1::Table& page);
JsonObject HeadAsJson(const v1::Table& table);
// Objects with commas between them.
std::string RowsAsJson(const v1::Table& page);

// Prints a list as a table or CSV. An empty table gives `if_empty` on stderr instead.
Status PrintList(const v1::Table& table, OutputFormat format, std::string_view if_empty);

}  // namespace warpline::cli
