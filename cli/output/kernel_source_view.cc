#include <set>

#include "cli/output/kernel_text.h"
#include "cli/output/kernel_view.h"
#include "cli/output/symbol.h"
#include "cli/output/terminal.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::cli {
namespace {

using Source = v1::KernelSource;
using Stalls = google::protobuf::RepeatedPtrField<Source::Stall>;

// More are shown where --section asks for the source.
constexpr int kHottestLines = 8;
constexpr int kHottestLinesOnRequest = 50;

std::string SampleShare(uint64_t part, uint64_t whole) {
  if (part == 0 || whole == 0) return "";
  return Format("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string DescribeStalls(const Source& source, const Stalls& stalls, uint64_t samples, int most) {
  std::vector<std::string> parts;
  for (int i = 0; i < std::min(most, stalls.size()); ++i) {
    if (stalls[i].reason() >= static_cast<uint32_t>(source.reasons_size())) continue;
    parts.push_back(Format("{} {}", source.reasons(static_cast<int>(stalls[i].reason())).label(),
                           SampleShare(stalls[i].samples(), samples)));
  }
  return Join(parts, ", ");
}

std::string SourcePlace(const SourceLines& files, uint32_t file, uint32_t line) {
  return Format("{}:{}", BaseName(std::string(files.PathOf(file))), line);
}

std::string HottestLines(const Source& source, const SourceLines& files, int most, size_t width) {
  TextRows rows;
  std::set<std::string_view> unread;
  const int shown = std::min(most, source.lines_size());
  for (int i = 0; i < shown; ++i) {
    const Source::Line& line = source.lines(i);
    const std::string share = SampleShare(line.samples(), source.samples());
    const std::string place = SourcePlace(files, line.file(), line.line());
    const std::string stalls = DescribeStalls(source, line.stalls(), line.samples(), 3);
    if (const auto text = files.TextOf(line.file(), line.line())) {
      rows.push_back({share, place, std::string(*text)});
      rows.push_back({"", "", "└ " + stalls});
    } else {
      rows.push_back({share, place, stalls});
      unread.insert(files.PathOf(line.file()));
    }
  }
  std::string text = Aligned(rows, "rll", width);
  if (shown < source.lines_size()) {
    text +=
        Format("  And {}: {}.\n", CountOf(source.lines_size() - shown, "more line", "more lines"),
               most == kHottestLines ? "--section source" : "--format json");
  }
  if (unread.empty()) return text;
  return text +
         Prose("", 2,
               Format("No text for {}. Say where to look with --source-root.", Join(unread, ", ")),
               width);
}

std::string SassListing(const Source& source, const SourceLines& files, size_t width) {
  if (std::ranges::all_of(source.instructions(),
                          [](const auto& one) { return one.sass().empty(); })) {
    // A note says why.
    return "";
  }
  TextRows rows;
  for (const Source::Instruction& one : source.instructions()) {
    rows.push_back({SampleShare(one.samples(), source.samples()), Format("{:04x}", one.offset()),
                    CutTo(one.sass(), width / 2),
                    DescribeStalls(source, one.stalls(), one.samples(), 1)});
  }
  const std::vector<std::string> lines = AlignedLines(rows, "rrll", width);
  std::string text;
  std::optional<uint32_t> function;
  std::string place;
  for (int i = 0; i < source.instructions_size(); ++i) {
    const Source::Instruction& one = source.instructions(i);
    if (function != one.function() &&
        one.function() < static_cast<uint32_t>(source.functions_size())) {
      function = one.function();
      const std::string name = Printable(source.functions(static_cast<int>(one.function())));
      text += "\nSASS of " + ShortenSymbol(name, width - 8) + "\n";
    }
    const std::string here = one.has_file() ? SourcePlace(files, one.file(), one.line()) : "";
    if (here != place && !here.empty()) {
      text += Aligned({{here, std::string(files.TextOf(one.file(), one.line()).value_or(""))}},
                      "ll", width);
    }
    place = here;
    text += lines[i];
  }
  if (source.omitted_instructions() == 0) return text;
  return text + Format("  And {} with fewer samples.\n",
                       CountOf(source.omitted_instructions(), "instruction", "instructions"));
}

}  // namespace

std::string KernelSourceAsText(const Source& source, const KernelParts& parts, size_t width) {
  const SourceLines files(source);
  std::string text = Format("\nSource, by {} of {}", CountOf(source.samples(), "sample", "samples"),
                            CountOf(source.launches(), "launch", "launches"));
  if (source.dropped() > 0)
    text += Format(" ({} more were dropped)", FormatCount(source.dropped()));
  text +=
      "\n" + HottestLines(source, files,
                          parts.sections.empty() ? kHottestLines : kHottestLinesOnRequest, width);
  std::vector<std::string> reasons;
  std::string definitions;
  for (const Source::Reason& reason : source.reasons()) {
    // Under half a percent.
    if (reason.samples() <= source.samples() / 200) continue;
    reasons.push_back(reason.label() + " " + SampleShare(reason.samples(), source.samples()));
    definitions += Prose("", 6, reason.label() + ": " + reason.definition(), width);
  }
  if (!reasons.empty()) text += Prose("", 2, "In all: " + Join(reasons, ", "), width);
  if (parts.explain) text += definitions;
  return parts.sass ? text + SassListing(source, files, width) : text;
}

}  // namespace warpline::cli
