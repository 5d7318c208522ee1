#include "agent/counters/sample_recorder.h"

#include <algorithm>
#include <cstring>

#include "common/demangle.h"

namespace warpline::agent {
namespace {

constexpr size_t kMaxReasonIndices = 1024;
constexpr size_t kMaxSourcePathBytes = 4096;
constexpr uint64_t kMaxDroppedInLaunch = uint64_t{1} << 32;

}  // namespace

void SampleRecorder::BeginLaunch(uint32_t label, std::string_view name) {
  label_ = label;
  kernel_name_ = name;
  function_ = nullptr;
}

// Looked up late, so that a launch that fails leaves no entry.
SampleTable::Kernel* SampleRecorder::CurrentKernel() {
  return label_ == ReportWriter::kNoRoom ? nullptr : table_->KernelOf(label_);
}

void SampleRecorder::EndLaunch(uint64_t dropped) {
  if (SampleTable::Kernel* kernel = CurrentKernel()) {
    ++kernel->launches;
    kernel->dropped += std::min(dropped, kMaxDroppedInLaunch);
  } else {
    writer_->AddLoss("past the limit on kernel measurements in a report", 1);
  }
  BeginLaunch(ReportWriter::kNoRoom, "");
}

void SampleRecorder::Add(const wire::StallReason& reason, std::string_view name) {
  if (reasons_.size() == kMaxReasonIndices) return;
  if (const std::optional<uint32_t> id = table_->ReasonId(name)) reasons_[reason.index] = *id;
}

void SampleRecorder::Add(const wire::Function& function, std::string_view name) {
  function_ = nullptr;
  SampleTable::Kernel* kernel = CurrentKernel();
  if (kernel == nullptr) return;
  // A reader demangles the names of labels, and no others.
  const std::string text(name);
  const uint32_t id = writer_->InternString(name == kernel_name_ ? text : Demangle(text));
  if (id != ReportWriter::kNoRoom) function_ = table_->FunctionOf(kernel, id, name);
  const auto module = modules_.find(function.module);
  if (function_ == nullptr || function_->cubin != nullptr || module == modules_.end()) return;
  function_->cubin = module->second;
  function_->symbol = function.symbol;
}

void SampleRecorder::Add(const wire::Sample& sample, std::string_view counts) {
  SampleTable::Instruction* instruction =
      function_ == nullptr ? nullptr : table_->InstructionOf(function_, sample.offset);
  if (const auto file = files_.find(sample.file); instruction != nullptr && file != files_.end()) {
    instruction->file = file->second.path_id;
    instruction->line = sample.line;
  }
  uint64_t unplaced = 0;
  for (wire::StallCount count{}; counts.size() >= sizeof count;
       counts.remove_prefix(sizeof count)) {
    std::memcpy(&count, counts.data(), sizeof count);
    if (count.samples == 0) continue;
    const auto reason = reasons_.find(count.reason);
    if (instruction == nullptr || reason == reasons_.end() ||
        !table_->Count(instruction, reason->second, count.samples)) {
      unplaced += count.samples;
    }
  }
  if (unplaced == 0) return;
  if (SampleTable::Kernel* kernel = CurrentKernel()) kernel->dropped += unplaced;
}

void SampleRecorder::Add(const wire::SourceFile& file, std::string_view path) {
  if (file.id == 0 || path.empty() || path.size() > kMaxSourcePathBytes ||
      !table_->ReserveFile(path.size())) {
    return;
  }
  const uint32_t id = writer_->InternString(path);
  if (id != ReportWriter::kNoRoom) files_[file.id] = {id, ToUtf8(path)};
}

bool SampleRecorder::Admit(const wire::Piece& piece) {
  if (piece.of == wire::PieceOf::kModule) {
    return piece.total_bytes <= wire::kMaxModuleBytes && table_->ReserveFile(piece.total_bytes);
  }
  const auto file = files_.find(piece.id);
  if (piece.of != wire::PieceOf::kSourceFile || file == files_.end()) return false;
  if (piece.total_bytes <= wire::kMaxSourceBytes && table_->ReserveFile(piece.total_bytes)) {
    return true;
  }
  writer_->AddNote("Some source files were left out, because they were too large or too many.");
  return false;
}

void SampleRecorder::Add(const wire::Piece& piece, std::string_view bytes) {
  if (!assembly_ || assembly_->of != piece.of || assembly_->id != piece.id) {
    assembly_ = {piece.of, piece.id, piece.total_bytes, Admit(piece)};
  }
  assembly_->kept &= assembly_->bytes.size() + bytes.size() <= assembly_->total_bytes;
  if (!assembly_->kept) return;
  assembly_->bytes += bytes;
  if (assembly_->bytes.size() < assembly_->total_bytes) return;
  Deliver(*std::move(assembly_));
  assembly_.reset();
}

void SampleRecorder::Deliver(Assembly whole) {
  if (whole.of == wire::PieceOf::kModule) {
    modules_[whole.id] = std::make_shared<const std::string>(std::move(whole.bytes));
    return;
  }
  const KnownFile& file = files_.at(whole.id);
  if (!table_->ClaimSource(file.path_id)) return;
  v1::SourceFile source;
  source.set_path(file.path);
  source.set_text(ToUtf8(whole.bytes));
  writer_->Add(source);
}

}  // namespace warpline::agent
