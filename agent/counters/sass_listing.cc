#include "agent/counters/sass_listing.h"

#include <algorithm>
#include <utility>

namespace warpline::agent {
namespace {

constexpr size_t kMaxSassBytes = 512;
constexpr size_t kMaxListedPathBytes = 4096;

// Takes what precedes `end` off `text`, and `end` too. Empty if there is no `end`.
std::string_view TakeUntil(std::string_view* text, std::string_view end) {
  const size_t at = text->find(end);
  if (at == text->npos) return {};
  const std::string_view taken = text->substr(0, at);
  text->remove_prefix(at + end.size());
  return taken;
}

// Nobody can act on a line of such a file, such as the one that multiplies two halves.
bool IsLanguageFile(std::string_view path) {
  const auto has = [path](std::string_view part) { return path.find(part) != path.npos; };
  return has("/triton/language/") ||
         (has("/include/") &&
          (has("/targets/") || has("/cuda/") || has("/cuda-") || has("/site-packages/nvidia/")));
}

// "/*00a0*/   @!P0 BRA `(.L_x_1) ;"
std::optional<SassLine> ParseInstruction(std::string_view line) {
  line.remove_prefix(2);
  const std::optional<uint32_t> offset = ParseInteger<uint32_t>(TakeUntil(&line, "*/"), 16);
  if (!offset) return std::nullopt;
  const std::string_view text = Trim(line.substr(0, line.rfind(';')));
  return SassLine{.offset = *offset, .text = ToUtf8(text.substr(0, kMaxSassBytes))};
}

}  // namespace

SassListing SassListing::Parse(std::string_view output) {
  constexpr std::string_view kFilePrefix = "//## File \"";
  SassListing listing;
  TextMap<uint32_t> file_ids = {{"", 0}};
  SassLine place;
  // An inlined instruction has a line for each caller, innermost first.
  bool in_callers = false;
  while (output.find('\n') != output.npos) {
    std::string_view line = Trim(TakeUntil(&output, "\n"));
    if (line.starts_with(".section")) {
      listing.sections_.emplace_back();
      place = {};
    }
    if (listing.sections_.empty()) continue;
    std::vector<SassLine>& section = listing.sections_.back();
    if (line.starts_with(kFilePrefix)) {
      const bool is_caller = std::exchange(in_callers, line.find(" inlined at ") != line.npos);
      if (is_caller && !IsLanguageFile(listing.files_[place.file])) continue;
      place.at_caller = is_caller;
      line.remove_prefix(kFilePrefix.size());
      const std::string_view path = TakeUntil(&line, "\", line ").substr(0, kMaxListedPathBytes);
      const auto [file, added] = file_ids.try_emplace(std::string(path), listing.files_.size());
      if (added) listing.files_.emplace_back(path);
      place.file = file->second;
      place.line = ParseInteger<uint32_t>(line.substr(0, line.find(' '))).value_or(0);
    } else if (line.starts_with("/*")) {
      std::optional<SassLine> instruction = ParseInstruction(line);
      if (!instruction || (!section.empty() && instruction->offset <= section.back().offset)) {
        continue;
      }
      instruction->file = place.file;
      instruction->line = place.line;
      instruction->at_caller = place.at_caller;
      section.push_back(*std::move(instruction));
    } else if (line.ends_with(':') && !line.starts_with('.')) {
      line.remove_suffix(1);
      listing.starts_.emplace(line, Start{listing.sections_.size() - 1, section.size()});
    }
  }
  return listing;
}

std::span<const SassLine> SassListing::From(std::string_view function) const {
  const auto start = starts_.find(function);
  if (start == starts_.end()) return {};
  return std::span(sections_[start->second.section]).subspan(start->second.line);
}

}  // namespace warpline::agent
