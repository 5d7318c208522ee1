#include "cli/output/host_lines.h"

#include <utility>

namespace warpline::cli {
namespace {

// A longer line is broken, rather than held back without end.
constexpr size_t kMaxHeldLineBytes = size_t{64} << 10;

void AppendHostLine(const std::string& host, std::string* line, char end, v1::Output* output) {
  output->mutable_data()->append(host).append(": ").append(*line).push_back(end);
  line->clear();
}

}  // namespace

v1::Output HostLines::Add(const v1::Output& output) {
  Stream& stream = streams_[{output.host(), output.is_stderr()}];
  v1::Output lines;
  lines.set_is_stderr(output.is_stderr());
  for (const char c : output.data()) {
    const bool after_return = std::exchange(stream.after_return, c == '\r' && !stream.line.empty());
    if (c == '\n' && after_return) {
      lines.mutable_data()->push_back(c);
    } else if (c == '\n' || stream.after_return) {
      // A progress bar redraws itself after a carriage return, and may never end its line.
      AppendHostLine(output.host(), &stream.line, c, &lines);
    } else if (c != '\r') {
      stream.line.push_back(c);
      if (stream.line.size() == kMaxHeldLineBytes) {
        AppendHostLine(output.host(), &stream.line, '\n', &lines);
      }
    }
  }
  return lines;
}

std::vector<v1::Output> HostLines::Finish() {
  std::vector<v1::Output> rest;
  for (auto& [source, stream] : streams_) {
    if (stream.line.empty()) continue;
    rest.emplace_back().set_is_stderr(source.second);
    AppendHostLine(source.first, &stream.line, '\n', &rest.back());
  }
  return rest;
}

}  // namespace warpline::cli
