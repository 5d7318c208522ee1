#include "server/formats/ncu_table.h"

#include <algorithm>
#include <optional>

#include "common/text.h"
#include "server/formats/csv_reader.h"
#include "server/formats/report_builder.h"

namespace warpline::server {
namespace {

constexpr size_t kMaxNcuColumns = 65536;
constexpr const char* kNcuExport = "`ncu --import REPORT --csv --page raw`";

// A data frame saves whole numbers as 3.0 if their column has a gap, as the row of units makes.
std::optional<uint64_t> ParseNcuId(std::string_view text) {
  if (text.ends_with(".0") || text.ends_with(",0")) text.remove_suffix(2);
  return ParseInteger<uint64_t>(text);
}

class NcuHeader {
 public:
  // Also of a line that is cut short.
  static std::optional<NcuHeader> Parse(std::string_view line) {
    const std::string lower = Lowercase(line);
    if (lower.find("kernel name") == lower.npos && lower.find("process id") == lower.npos) {
      return std::nullopt;
    }
    for (const char delimiter : {',', ';', '\t'}) {
      NcuHeader header;
      header.delimiter = delimiter;
      SplitCsv(lower, delimiter, &header.titles);
      for (size_t i = 0; i < header.titles.size() && i <= kMaxNcuColumns; ++i) {
        if (header.titles[i].find("__") != std::string::npos) {
          header.metric_columns.push_back(i);
        } else {
          header.positions_.emplace(header.titles[i], i);
        }
      }
      if ((header.Has("kernel name") || header.Has("process id")) &&
          (header.is_details() || !header.metric_columns.empty())) {
        return header;
      }
    }
    return std::nullopt;
  }

  bool is_details() const { return Has("metric name"); }
  bool Has(std::string_view title) const { return positions_.contains(title); }
  size_t PositionOf(std::string_view title) const {
    const auto found = positions_.find(title);
    return found == positions_.end() ? SIZE_MAX : found->second;
  }
  std::string_view Cell(const std::vector<std::string>& cells, std::string_view title) const {
    const size_t position = PositionOf(title);
    return position < cells.size() ? cells[position] : std::string_view();
  }

  Status Check(uint64_t line) const {
    if (titles.size() > kMaxNcuColumns) {
      return Error(Code::kInvalidArgument, "the file is past the limit of {} columns",
                   kMaxNcuColumns);
    }
    if (Has("invocations")) {
      return Error(Code::kInvalidArgument,
                   "the file is a summary of launches; export each launch with {}", kNcuExport);
    }
    for (const std::string_view title : {"ID", "Kernel Name", "Metric Unit", "Metric Value"}) {
      if (Has(Lowercase(title)) || (title.starts_with("Metric") && !is_details())) continue;
      return Error(Code::kInvalidArgument, "the header on line {} lacks the column '{}'", line,
                   title);
    }
    return {};
  }

  char delimiter = ',';
  // In lower case.
  std::vector<std::string> titles;
  std::vector<size_t> metric_columns;

 private:
  TextMap<size_t> positions_;
};

class NcuScanner {
 public:
  NcuScanner(Input* input, const std::function<Status(const NcuRow&)>* visit)
      : lines_(input), visit_(visit) {}

  Result<NcuRemainder> Scan() {
    for (std::string line;;) {
      ASSIGN_OR_RETURN(const bool has_line, lines_.Next(&line));
      if (!has_line) break;
      RETURN_IF_ERROR(ReadLine(line));
    }
    if (rows_ == 0 && remainder_.malformed_rows > 0) {
      return Error(
          Code::kInvalidArgument,
          "none of the table's {} rows has the header's cells, with an ID and a kernel's name",
          remainder_.malformed_rows);
    }
    if (header_ || profiled_nothing_) return remainder_;
    if (!remainder_.first_error.empty()) {
      return Error(Code::kInvalidArgument, "Nsight Compute wrote no table, but the error: {}",
                   remainder_.first_error);
    }
    return Error(
        Code::kInvalidArgument,
        "the file is Nsight Compute's output, but holds no CSV table of its details or raw "
        "page; export one with {}",
        kNcuExport);
  }

 private:
  Status ReadLine(const std::string& line) {
    if (line.starts_with("==")) {
      ReadMessage(line);
      return {};
    }
    // The program's own output may hold anything, such as a quote that it never closes.
    bool is_whole = true;
    if (header_) {
      is_whole = SplitCsv(line, header_->delimiter, &cells_);
      if (const auto id = ParseNcuId(header_->Cell(cells_, "id"))) {
        if (!is_whole) {
          RETURN_IF_ERROR(lines_.ReadCells(line, header_->delimiter, &cells_));
        }
        return ReadRow(*id);
      }
    }
    if (std::optional<NcuHeader> header = NcuHeader::Parse(line)) {
      RETURN_IF_ERROR(lines_.ReadCells(line, header->delimiter, &cells_));
      header_ = std::move(header);
      units_.clear();
      ++row_.table;
      return header_->Check(lines_.number());
    }
    if (header_) ReadUnnumbered(is_whole);
    return {};
  }

  void ReadMessage(std::string_view line) {
    constexpr std::string_view kError = "==ERROR==";
    profiled_nothing_ |= line.find("No kernels were profiled") != std::string_view::npos;
    if (line.starts_with(kError) && remainder_.first_error.empty()) {
      remainder_.first_error = ReportBuilder::ShortText(line.substr(kError.size()));
    }
  }

  void ReadUnnumbered(bool is_whole) {
    const bool is_wide = cells_.size() > header_->PositionOf("kernel name");
    const bool has_kernel = !header_->Cell(cells_, "kernel name").empty();
    if (is_whole && std::ranges::all_of(cells_, &std::string::empty)) {
      // These may be the units of metrics that have none.
      if (units_.empty() && cells_.size() >= header_->titles.size()) has_blank_units_ = row_.table;
    } else if (!header_->is_details() && units_.empty() && is_wide && !has_kernel) {
      units_ = cells_;
      units_.resize(header_->titles.size());
    } else {
      ++(is_wide && has_kernel ? remainder_.malformed_rows : remainder_.other_lines);
    }
  }

  // A details row may end at its value.
  bool FitsHeader() const {
    const size_t last = header_->is_details() ? header_->PositionOf("metric value")
                                              : header_->metric_columns.back();
    const auto named = static_cast<ptrdiff_t>(std::min(cells_.size(), header_->titles.size()));
    return last < cells_.size() && !header_->Cell(cells_, "kernel name").empty() &&
           std::all_of(cells_.begin() + named, cells_.end(), std::mem_fn(&std::string::empty));
  }

  Status ReadRow(uint64_t id) {
    if (!FitsHeader()) {
      ++remainder_.malformed_rows;
      return {};
    }
    const auto cell = [&](std::string_view title) { return header_->Cell(cells_, title); };
    ++rows_;
    row_.id = id;
    row_.pid = cell("process id");
    row_.process = cell("process name");
    row_.kernel = cell("kernel name");
    row_.grid = cell("grid size");
    row_.block = cell("block size");
    row_.device = cell("device");
    row_.capability = cell("cc");
    row_.section = cell("section name");
    row_.metrics.clear();
    if (!header_->is_details()) {
      RETURN_IF_ERROR(TakeRawMetrics());
    } else if (cell("metric name").empty()) {
      ++remainder_.rules;
    } else {
      row_.metrics.push_back({cell("metric name"), cell("metric unit"), cell("metric value")});
    }
    return (*visit_)(row_);
  }

  Status TakeRawMetrics() {
    if (units_.empty() && has_blank_units_ != row_.table) {
      return Error(Code::kInvalidArgument,
                   "the raw page lacks its row of units, which belongs before line {}",
                   lines_.number());
    }
    units_.resize(header_->titles.size());
    for (const size_t column : header_->metric_columns) {
      row_.metrics.push_back({header_->titles[column], units_[column], cells_[column]});
    }
    return {};
  }

  LineReader lines_;
  const std::function<Status(const NcuRow&)>* visit_;
  std::optional<NcuHeader> header_;
  std::vector<std::string> units_;
  // The last table that had a row of empty cells.
  uint64_t has_blank_units_ = 0;
  std::vector<std::string> cells_;
  NcuRow row_;
  uint64_t rows_ = 0;
  NcuRemainder remainder_;
  bool profiled_nothing_ = false;
};

}  // namespace

bool BeginsAsNcuOutput(const Input& input) {
  std::string head = LineReader::HeadOf(input);
  // A binary file, such as an archive, may have a table inside.
  head.resize(std::min(head.size(), head.find('\0')));
  std::ranges::replace(head, '\r', '\n');
  return std::ranges::any_of(Split(head, '\n'), [](std::string_view line) {
    return line.starts_with("==PROF==") || line.starts_with("==ERROR== ") ||
           line.starts_with("==WARNING== ") || NcuHeader::Parse(line);
  });
}

Result<NcuRemainder> ForEachNcuRow(Input* input,
                                   const std::function<Status(const NcuRow&)>& visit) {
  return NcuScanner(input, &visit).Scan();
}

}  // namespace warpline::server
