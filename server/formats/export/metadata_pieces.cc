#include "server/formats/export/metadata_pieces.h"

#include <map>
#include <span>
#include <utility>

namespace warpline::server {
namespace {

class MetadataPieces {
 public:
  explicit MetadataPieces(std::function<void(const v1::Metadata&)> take) : take_(std::move(take)) {}

  // The piece to add an entry of about this size to. A large one gets a piece of its own.
  v1::Metadata& For(size_t bytes) {
    bytes += kEntryBytes;
    if (bytes_ + bytes > kPieceBytes) Flush();
    bytes_ += bytes;
    return piece_;
  }

  template <typename Entries, typename Entry>
  void AddAll(const Entries& entries, Entry* (v1::Metadata::*add)()) {
    for (const Entry& entry : entries) *(For(entry.ByteSizeLong()).*add)() = entry;
  }

  void Flush() {
    if (std::exchange(bytes_, 0) == 0) return;
    take_(piece_);
    piece_.Clear();
  }

 private:
  // Small enough that its JSON fits an item, however many field names and escapes that adds.
  static constexpr size_t kPieceBytes = size_t{128} << 10;
  static constexpr size_t kEntryBytes = 16;

  std::function<void(const v1::Metadata&)> take_;
  v1::Metadata piece_;
  size_t bytes_ = 0;
};

// A map's order varies from run to run, so each tag has a piece to itself.
void OriginInPieces(v1::Origin origin, MetadataPieces* pieces) {
  const std::map<std::string, std::string> tags(origin.tags().begin(), origin.tags().end());
  origin.clear_tags();
  *pieces->For(origin.ByteSizeLong()).mutable_origin() = origin;
  for (const auto& [key, value] : tags) {
    pieces->Flush();
    (*pieces->For(0).mutable_origin()->mutable_tags())[key] = value;
  }
}

void TableInPieces(const v1::Table& table, MetadataPieces* pieces) {
  v1::Table head = table;
  head.clear_rows();
  *pieces->For(head.ByteSizeLong()).add_tables() = head;
  for (const v1::Row& row : table.rows()) {
    auto& tables = *pieces->For(row.ByteSizeLong()).mutable_tables();
    if (tables.empty()) tables.Add()->set_name(table.name());
    *tables.rbegin()->add_rows() = row;
  }
}

void RemarksInPieces(const Trace& trace, MetadataPieces* pieces) {
  for (const auto& [cause, events] : trace.losses) {
    v1::Loss* loss = pieces->For(cause.size()).add_losses();
    loss->set_cause(cause);
    loss->set_events(events);
  }
  for (const std::string& note : trace.notes) pieces->For(note.size()).add_notes(note);
  if (trace.ending) *pieces->For(0).mutable_ending() = *trace.ending;
}

}  // namespace

void DescribeInPieces(const Trace& trace, const std::function<void(const v1::Metadata&)>& take) {
  using Metadata = v1::Metadata;
  MetadataPieces pieces(take);
  OriginInPieces(trace.origin, &pieces);
  RemarksInPieces(trace, &pieces);
  for (const std::string& text : std::span(trace.strings).subspan(1)) {
    pieces.For(text.size()).add_strings(text);
  }
  pieces.AddAll(trace.labels, &Metadata::add_labels);
  pieces.AddAll(trace.processes, &Metadata::add_processes);
  pieces.AddAll(trace.gpus, &Metadata::add_gpus);
  for (const Track& track : trace.tracks) {
    *pieces.For(track.description.ByteSizeLong()).add_tracks() = track.description;
  }
  pieces.AddAll(trace.clocks, &Metadata::add_clocks);
  pieces.AddAll(trace.server_times, &Metadata::add_server_times);
  pieces.AddAll(trace.frames, &Metadata::add_frames);
  for (const Stack& stack : std::span(trace.stacks).subspan(1)) {
    Metadata& piece = pieces.For(0);
    piece.add_stack_frames(stack.frame);
    piece.add_stack_callers(stack.caller);
  }
  pieces.AddAll(trace.thread_counts, &Metadata::add_thread_counts);
  pieces.AddAll(trace.totals, &Metadata::add_totals);
  pieces.AddAll(trace.measurements, &Metadata::add_measurements);
  pieces.AddAll(trace.samples, &Metadata::add_samples);
  for (const auto& [name, metric] : trace.metrics) {
    *pieces.For(metric.ByteSizeLong()).add_metrics() = metric;
  }
  for (const auto& [path, text] : trace.sources) {
    v1::SourceFile* source = pieces.For(path.size() + text.size()).add_sources();
    source->set_path(path);
    source->set_text(text);
  }
  for (const auto& [key, pipeline] : trace.pipelines) {
    *pieces.For(pipeline.ByteSizeLong()).add_pipelines() = pipeline;
  }
  for (const auto& [hash, spirv] : trace.shader_codes) {
    v1::ShaderCode* code = pieces.For(hash.size() + spirv.size()).add_shader_codes();
    code->set_hash(hash);
    code->set_spirv(spirv);
  }
  for (const v1::Table& table : trace.tables) TableInPieces(table, &pieces);
  pieces.Flush();
}

}  // namespace warpline::server
