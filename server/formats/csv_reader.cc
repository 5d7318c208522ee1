#include "server/formats/csv_reader.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "common/text.h"

namespace warpline::server {
namespace {

constexpr size_t kTextBlockBytes = size_t{1} << 20;
constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

// Takes from `bytes` all that is whole. `head` tells the encoding.
std::string TakeAsUtf8(std::string_view head, std::string* bytes) {
  const bool big_endian = head.starts_with("\xfe\xff");
  if (!big_endian && !head.starts_with("\xff\xfe")) return std::exchange(*bytes, {});
  std::u16string units(bytes->size() / 2, 0);
  for (size_t i = 0; i < units.size(); ++i) {
    const auto high = static_cast<uint8_t>((*bytes)[2 * i + (big_endian ? 0 : 1)]);
    const auto low = static_cast<uint8_t>((*bytes)[2 * i + (big_endian ? 1 : 0)]);
    units[i] = static_cast<char16_t>(high << 8 | low);
  }
  const bool ends_inside_pair = !units.empty() && (units.back() & 0xFC00) == 0xD800;
  if (ends_inside_pair) units.pop_back();
  bytes->erase(0, 2 * units.size());
  return boost::locale::conv::utf_to_utf<char>(units);
}

Status LineTooLong(uint64_t number) {
  return Error(Code::kInvalidArgument, "line {} is past the limit of {} bytes", number,
               LineReader::kMaxLineBytes);
}

}  // namespace

bool SplitCsv(std::string_view record, char delimiter, std::vector<std::string>* cells) {
  cells->clear();
  for (size_t at = 0;; ++at) {
    std::string cell;
    at = std::min(record.find_first_not_of(' ', at), record.size());
    // Two quotes inside a cell close it, open it again and stand for one.
    for (bool again = false; at < record.size() && record[at] == '"'; again = true) {
      const size_t close = record.find('"', at + 1);
      if (close == std::string_view::npos) return false;
      cell.append(again ? "\"" : "").append(record.substr(at + 1, close - at - 1));
      at = close + 1;
    }
    const size_t end = std::min(record.find(delimiter, at), record.size());
    cells->emplace_back(Trim(cell.append(record.substr(at, end - at))));
    if (end == record.size()) return true;
    at = end;
  }
}

std::string LineReader::HeadOf(const Input& input) {
  std::string bytes(input.head());
  const std::string text = TakeAsUtf8(input.head(), &bytes);
  return text.substr(text.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0);
}

Status LineReader::Fill() {
  const size_t kept = undecoded_.size();
  undecoded_.resize(kept + kTextBlockBytes);
  ASSIGN_OR_RETURN(const size_t size, input_->Read(&undecoded_[kept], kTextBlockBytes));
  undecoded_.resize(kept + size);
  at_end_ = size < kTextBlockBytes;
  text_.erase(0, std::exchange(taken_, 0)).append(TakeAsUtf8(input_->head(), &undecoded_));
  return {};
}

Result<bool> LineReader::Next(std::string* line) {
  const auto is_ending = [](char c) { return c == '\n' || c == '\r'; };
  size_t size = 0;
  while (true) {
    const auto rest = std::string_view(text_).substr(taken_);
    size = std::ranges::find_if(rest.substr(size), is_ending) - rest.begin();
    if (size > kMaxLineBytes) return LineTooLong(number_ + 1);
    // A carriage return may have a line feed behind it.
    if (size + 1 < rest.size() || at_end_) break;
    RETURN_IF_ERROR(Fill());
  }
  if (taken_ == text_.size()) return false;
  line->assign(text_, taken_, size);
  taken_ += size;
  taken_ = std::min(text_.size(), taken_ + (text_.compare(taken_, 2, "\r\n") == 0 ? 2 : 1));
  // Not only on the first line: files are often joined.
  if (line->starts_with(kUtf8Mark)) line->erase(0, kUtf8Mark.size());
  ++number_;
  return true;
}

Status LineReader::ReadCells(std::string line, char delimiter, std::vector<std::string>* cells) {
  constexpr int kMaxLinesOfRecord = 256;
  const uint64_t first = number_;
  std::string next;
  for (int lines = 1; !SplitCsv(line, delimiter, cells); ++lines) {
    ASSIGN_OR_RETURN(const bool has_more, Next(&next));
    if (!has_more) {
      return Error(Code::kInvalidArgument, "the file is truncated: it ends inside line {}", first);
    }
    if (lines == kMaxLinesOfRecord) {
      return Error(Code::kInvalidArgument, "a quote on line {} is not closed within {} lines",
                   first, kMaxLinesOfRecord);
    }
    if (line.append("\n").append(next).size() > kMaxLineBytes) return LineTooLong(first);
  }
  return {};
}

}  // namespace warpline::server
