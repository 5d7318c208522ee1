// Reads the tables that profilers print among other text, as they or a spreadsheet saved them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/formats/input.h"

namespace warpline::server {

// The cells of a record, trimmed. False if it ends inside quotes.
bool SplitCsv(std::string_view record, char delimiter, std::vector<std::string>* cells);

// The lines of UTF-8 text, or of UTF-16 text with a byte order mark, in UTF-8. Other bytes pass.
class LineReader {
 public:
  static constexpr size_t kMaxLineBytes = size_t{8} << 20;

  // What `input` begins with.
  static std::string HeadOf(const Input& input);

  explicit LineReader(Input* input) : input_(input) {}

  // Without its ending. False at the end of the input.
  Result<bool> Next(std::string* line);
  // Splits `line`, taking more lines for as long as a cell's quotes are open.
  Status ReadCells(std::string line, char delimiter, std::vector<std::string>* cells);
  // Of the last line, from 1.
  uint64_t number() const { return number_; }

 private:
  Status Fill();

  Input* input_;
  std::string text_;
  size_t taken_ = 0;
  // Half of a UTF-16 character, between two blocks.
  std::string undecoded_;
  bool at_end_ = false;
  uint64_t number_ = 0;
};

}  // namespace warpline::server
