#include "common/report/reader.h"

#include <cstring>

#include "common/report/chunk.h"
#include "common/report/slice_codec.h"
#include "common/text.h"

namespace warpline {
namespace {

// Room for the most strings, labels and tracks that a writer produces, with some to spare.
constexpr uint64_t kMaxMetadataBytes = 2 * kMaxStringBytes;

Status CheckHeader(const File& file) {
  ASSIGN_OR_RETURN(const std::string header, file.ReadAt(0, kReportHeaderBytes));
  if (header.empty()) return {Code::kInvalidArgument, "the file is empty"};
  if (header.size() < kReportHeaderBytes || !header.starts_with(kReportMagic)) {
    return {Code::kInvalidArgument, "not a Warpline report (.wlr)"};
  }
  uint32_t version = 0;
  std::memcpy(&version, header.data() + kReportMagic.size(), sizeof version);
  if (version != kReportVersion) {
    return Error(Code::kInvalidArgument,
                 "the report has format version {}, and this Warpline reads version {}", version,
                 kReportVersion);
  }
  return {};
}

Status SendNote(const std::string& note, ReportSink* sink) {
  v1::Metadata metadata;
  metadata.add_notes(note);
  return sink->OnMetadata(metadata);
}

Status Deliver(const ChunkHeader& header, std::string_view stored, std::vector<Slice>* slices,
               ReportSink* sink) {
  if (ChunkChecksum(header, stored) != header.checksum) {
    return {Code::kDataLoss, "its checksum is wrong"};
  }
  if (header.kind != ChunkKind::kMetadata && header.kind != ChunkKind::kSlices) {
    return SendNote("The report holds data from a newer Warpline, which is not shown.", sink);
  }
  ASSIGN_OR_RETURN(const std::string raw, UnpackChunk(header, stored));
  if (header.kind == ChunkKind::kSlices) {
    RETURN_IF_ERROR(DecodeSlices(raw, slices));
    return sink->OnSlices(*slices);
  }
  v1::Metadata metadata;
  if (!metadata.ParseFromString(raw)) return {Code::kDataLoss, "its metadata is malformed"};
  return sink->OnMetadata(metadata);
}

}  // namespace

Status ReadReport(const File& file, ReportSink* sink) {
  RETURN_IF_ERROR(CheckHeader(file));
  ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  std::vector<Slice> slices;
  uint64_t metadata_bytes = 0;
  uint64_t offset = kReportHeaderBytes;
  while (offset + sizeof(ChunkHeader) <= size) {
    const std::string damaged = Format("the report is damaged in the chunk at byte {}", offset);
    ChunkHeader header{};
    ASSIGN_OR_RETURN(const std::string fields, file.ReadAt(offset, sizeof header));
    std::memcpy(&header, fields.data(), fields.size());
    if (header.stored_bytes > kMaxChunkBytes || header.raw_bytes > kMaxChunkBytes) {
      return Error(Code::kDataLoss, "{}: it claims more than {} bytes", damaged, kMaxChunkBytes);
    }
    if (offset + sizeof header + header.stored_bytes > size) break;
    if (header.kind == ChunkKind::kMetadata) metadata_bytes += header.raw_bytes;
    if (metadata_bytes > kMaxMetadataBytes) {
      return Error(Code::kInvalidArgument, "the report's metadata is past the limit of {} MiB",
                   kMaxMetadataBytes >> 20);
    }
    ASSIGN_OR_RETURN(const std::string stored,
                     file.ReadAt(offset + sizeof header, header.stored_bytes));
    Status status = Deliver(header, stored, &slices, sink);
    if (!status.ok()) return status.code() == Code::kDataLoss ? status.In(damaged) : status;
    offset += sizeof header + header.stored_bytes;
    RETURN_IF_ERROR(sink->OnProgress(static_cast<double>(offset) / static_cast<double>(size)));
  }
  if (offset == size) return {};
  return SendNote(
      Format("The file ends inside a chunk; its last {} bytes could not be read.", size - offset),
      sink);
}

}  // namespace warpline
