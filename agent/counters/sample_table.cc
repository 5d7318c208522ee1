#include "agent/counters/sample_table.h"

#include <algorithm>

#include "common/units.h"

namespace warpline::agent {
namespace {

constexpr uint64_t kMaxTableBytes = uint64_t{256} << 20;
constexpr uint64_t kMaxHeldFileBytes = uint64_t{256} << 20;
// About what an entry of a map takes.
constexpr uint64_t kTableEntryBytes = 128;
constexpr size_t kMaxReasons = 256;
constexpr size_t kMaxReasonBytes = 128;
// Well within a chunk. A kernel with more gets several entries.
constexpr size_t kSamplesEntryBytes = size_t{2} << 20;

// CUPTI and nvdisasm may spell one path in two ways, and the source is under CUPTI's.
void LearnPaths(const SampleTable::Function& function, const SassListing& listing,
                SampleTable::PathIds* path_ids) {
  const std::span<const SassLine> lines = listing.From(function.name);
  for (const SassLine& line : lines) {
    const auto sampled = function.instructions.find(line.offset - lines.front().offset);
    if (sampled != function.instructions.end() && sampled->second.file != 0 &&
        sampled->second.line == line.line && !line.at_caller) {
      path_ids->emplace(line.file, sampled->second.file);
    }
  }
}

}  // namespace

bool SampleTable::Charge(uint64_t bytes) {
  if (bytes > kMaxTableBytes - table_bytes_) return false;
  table_bytes_ += bytes;
  return true;
}

bool SampleTable::ReserveFile(uint64_t bytes) {
  if (bytes > kMaxHeldFileBytes - file_bytes_ || !Charge(kTableEntryBytes)) return false;
  file_bytes_ += bytes;
  return true;
}

SampleTable::Kernel* SampleTable::KernelOf(uint32_t label) {
  return kernels_.contains(label) || Charge(kTableEntryBytes) ? &kernels_[label] : nullptr;
}

SampleTable::Function* SampleTable::FunctionOf(Kernel* kernel, uint32_t name_id,
                                               std::string_view name) {
  if (!kernel->functions.contains(name_id) && !Charge(kTableEntryBytes + name.size())) {
    return nullptr;
  }
  return &kernel->functions.try_emplace(name_id, Function{std::string(name)}).first->second;
}

SampleTable::Instruction* SampleTable::InstructionOf(Function* function, uint32_t offset) {
  auto& known = function->instructions;
  return known.contains(offset) || Charge(kTableEntryBytes) ? &known[offset] : nullptr;
}

std::optional<uint32_t> SampleTable::ReasonId(std::string_view name) {
  std::string text = ToUtf8(name.substr(0, kMaxReasonBytes));
  const size_t id = std::ranges::find(reasons_, text) - reasons_.begin();
  if (id == kMaxReasons) return std::nullopt;
  if (id == reasons_.size()) reasons_.push_back(std::move(text));
  return id;
}

bool SampleTable::Count(Instruction* instruction, uint32_t reason, uint32_t samples) {
  for (auto& [known, count] : instruction->samples) {
    if (known != reason) continue;
    count += samples;
    return true;
  }
  if (!Charge(2 * sizeof instruction->samples.front())) return false;
  instruction->samples.emplace_back(reason, samples);
  return true;
}

bool SampleTable::Annotate(Function* function, const Kernel& others, const SassListing& listing,
                           PathIds* path_ids) {
  std::span<const SassLine> lines = listing.From(function->name);
  if (lines.empty()) return false;
  // A function in the same section that has samples of its own is not given twice.
  const SassLine* section_end = lines.data() + lines.size();
  for (const auto& [id, other] : others.functions) {
    const std::span<const SassLine> later = listing.From(other.name);
    if (later.empty() || later.data() + later.size() != section_end) continue;
    const size_t before = later.data() > lines.data() ? later.data() - lines.data() : lines.size();
    lines = lines.first(std::min(lines.size(), before));
  }
  const uint32_t start = lines.front().offset;
  for (const SassLine& line : lines) {
    Instruction* instruction = InstructionOf(function, line.offset - start);
    if (instruction == nullptr || !Charge(line.text.size())) return false;
    instruction->sass = line.text;
    if ((instruction->file != 0 && !line.at_caller) || line.file == 0) continue;
    const auto [path, added] = path_ids->try_emplace(line.file);
    if (added) path->second = writer_->InternString(listing.files()[line.file]);
    if (path->second == ReportWriter::kNoRoom) continue;
    instruction->file = path->second;
    instruction->line = line.line;
  }
  return true;
}

void SampleTable::AddSass(const Disassemble& disassemble) {
  std::map<Cubin, std::vector<std::pair<const Kernel*, Function*>>> by_cubin;
  for (auto& [label, kernel] : kernels_) {
    for (auto& [id, function] : kernel.functions) {
      by_cubin[function.cubin].emplace_back(&kernel, &function);
    }
  }
  std::map<std::string, uint64_t> failures;
  for (const auto& [cubin, functions] : by_cubin) {
    if (cubin == nullptr) {
      failures["their machine code was too large, or could not be read"] += functions.size();
      continue;
    }
    std::set<uint32_t> symbols;
    for (const auto& [kernel, function] : functions) symbols.insert(function->symbol);
    const Result<SassListing> listing = disassemble(*cubin, symbols);
    if (!listing.ok()) {
      failures["nvdisasm failed: " + listing.status().message()] += functions.size();
      continue;
    }
    PathIds path_ids;
    for (const auto& [kernel, function] : functions) LearnPaths(*function, *listing, &path_ids);
    for (const auto& [kernel, function] : functions) {
      if (!Annotate(function, *kernel, *listing, &path_ids)) {
        ++failures["nvdisasm did not list them, or they were too long"];
      }
    }
  }
  for (const auto& [cause, count] : failures) {
    writer_->AddNote(Format("The SASS of {} is missing: {}.",
                            CountOf(count, "sampled function", "sampled functions"), cause));
  }
}

void SampleTable::WriteKernel(uint32_t label, const Kernel& kernel, uint32_t period_cycles) {
  v1::KernelSamples entry;
  entry.set_label(label);
  // A process can die between a launch's samples and their end.
  entry.set_launches(std::max(kernel.launches, 1U));
  entry.set_period_cycles(period_cycles);
  entry.set_dropped(kernel.dropped);
  std::map<uint32_t, uint32_t> positions;
  size_t bytes = 0;
  for (const auto& [name_id, function] : kernel.functions) {
    for (const auto& [offset, known] : function.instructions) {
      if (bytes > kSamplesEntryBytes) {
        writer_->Add(entry);
        entry.clear_launches();
        entry.clear_dropped();
        entry.clear_instructions();
        bytes = 0;
      }
      v1::Instruction* instruction = entry.add_instructions();
      instruction->set_function(name_id);
      instruction->set_offset(offset);
      instruction->set_sass(known.sass);
      instruction->set_file(known.file);
      instruction->set_line(known.line);
      for (const auto& [reason, samples] : known.samples) {
        const auto [position, added] = positions.try_emplace(reason, positions.size());
        if (added) entry.add_reasons(reasons_[reason]);
        instruction->add_reasons(position->second);
        instruction->add_samples(samples);
      }
      bytes += instruction->ByteSizeLong();
    }
  }
  writer_->Add(entry);
}

void SampleTable::Write(uint32_t period_cycles) {
  for (const auto& [label, kernel] : kernels_) WriteKernel(label, kernel, period_cycles);
}

}  // namespace warpline::agent
