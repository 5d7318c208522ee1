#include "cli/output/table.h"

#include <algorithm>
#include <numeric>

#include "cli/output/symbol.h"
#include "cli/output/terminal.h"
#include "common/json.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::cli {
namespace {

constexpr std::string_view kGap = "  ";
// Text is not shortened below this, even if lines then overflow. Ids and times stay whole.
constexpr size_t kLeastTextWidth = 20;

bool IsText(v1::Unit unit) { return unit == v1::UNIT_TEXT || unit == v1::UNIT_SYMBOL; }

std::string ExactNumber(const v1::Cell& cell) {
  return cell.has_real() ? Format("{:.1f}", cell.real()) : std::to_string(cell.integer());
}

std::string Readable(const v1::Cell& cell, v1::Unit unit) {
  if (cell.has_text()) return Printable(cell.text());
  const double number = cell.has_real() ? cell.real() : static_cast<double>(cell.integer());
  if (unit == v1::UNIT_NANOSECONDS) return FormatDuration(number);
  if (unit == v1::UNIT_PERCENT) return Format("{:.1f}%", number);
  return unit == v1::UNIT_BYTES ? FormatBytes(cell.integer()) : FormatCount(cell.integer());
}

// Each cell shows its own unit.
std::string Heading(const v1::Column& column) {
  return Printable(column.title().substr(0, column.title().find(" (")));
}

std::vector<size_t> FitColumns(const v1::Table& table,
                               const std::vector<std::vector<std::string>>& lines, size_t width) {
  std::vector<size_t> widths(table.columns_size());
  for (const std::vector<std::string>& line : lines) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], Width(line[i]));
  }
  size_t total = std::accumulate(widths.begin(), widths.end(), kGap.size() * (widths.size() - 1));
  for (; total > width; --total) {
    // Numbers are never this wide.
    const auto widest = std::max_element(widths.begin(), widths.end());
    if (*widest <= kLeastTextWidth) break;
    --*widest;
  }
  return widths;
}

std::string CsvText(std::string text) {
  if (!text.empty() && std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos) {
    text.insert(0, 1, '\'');
  }
  if (text.find_first_of(",\"\n\r") == std::string::npos) return text;
  return '"' + Join(Split(text, '"'), "\"\"") + '"';
}

}  // namespace

v1::Table NewTable(std::initializer_list<ColumnSpec> columns) {
  v1::Table table;
  for (const ColumnSpec& spec : columns) {
    v1::Column* column = table.add_columns();
    column->set_title(spec.title);
    column->set_unit(spec.unit);
  }
  return table;
}

void AddRow(v1::Table* table, std::initializer_list<std::variant<std::string, int64_t>> cells) {
  v1::Row* row = table->add_rows();
  for (const auto& cell : cells) {
    if (const auto* text = std::get_if<std::string>(&cell)) {
      row->add_cells()->set_text(*text);
    } else {
      row->add_cells()->set_integer(std::get<int64_t>(cell));
    }
  }
}

std::string TableAsText(const v1::Table& table, size_t width) {
  const int count = table.columns_size();
  std::vector<std::vector<std::string>> lines(1);
  for (const v1::Column& column : table.columns()) lines[0].push_back(Heading(column));
  for (const v1::Row& row : table.rows()) {
    std::vector<std::string>& line = lines.emplace_back(count);
    for (int i = 0; i < std::min(count, row.cells_size()); ++i) {
      line[i] = Readable(row.cells(i), table.columns(i).unit());
    }
  }

  const std::vector<size_t> widths = FitColumns(table, lines, width);
  std::string text;
  for (const std::vector<std::string>& line : lines) {
    for (int i = 0; i < count; ++i) {
      const v1::Unit unit = table.columns(i).unit();
      const std::string cell =
          unit == v1::UNIT_SYMBOL ? ShortenSymbol(line[i], widths[i]) : CutTo(line[i], widths[i]);
      const std::string padding(widths[i] - Width(cell), ' ');
      text.append(i > 0 ? kGap : "").append(IsText(unit) ? cell + padding : padding + cell);
    }
    text.erase(text.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

std::string TableAsCsv(const v1::Table& table) {
  std::vector<std::string> cells;
  for (const v1::Column& column : table.columns()) cells.push_back(CsvText(column.title()));
  std::string csv = Join(cells, ",") + "\n";
  for (const v1::Row& row : table.rows()) {
    cells.clear();
    for (const v1::Cell& cell : row.cells()) {
      cells.push_back(cell.has_text() ? CsvText(cell.text()) : ExactNumber(cell));
    }
    csv += Join(cells, ",") + "\n";
  }
  return csv;
}

JsonObject TableAsJson(const v1::Table& table) {
  std::vector<std::string> rows;
  for (const v1::Row& row : table.rows()) {
    JsonObject object;
    for (int i = 0; i < std::min(table.columns_size(), row.cells_size()); ++i) {
      const v1::Cell& cell = row.cells(i);
      object.Add(table.columns(i).key(),
                 cell.has_text() ? JsonString(cell.text()) : ExactNumber(cell));
    }
    rows.push_back(object.Text());
  }
  return JsonObject()
      .Add("name", JsonString(table.name()))
      .Add("title", JsonString(table.title()))
      .Add("rows", JsonArray(rows));
}

Status PrintList(const v1::Table& table, OutputFormat format, std::string_view if_empty) {
  if (format == OutputFormat::kCsv) return PrintResult(TableAsCsv(table));
  if (!table.rows().empty()) return PrintResult(TableAsText(table, TerminalWidth()));
  PrintMessage(if_empty);
  return {};
}

}  // namespace warpline::cli
