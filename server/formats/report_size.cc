#include "server/formats/report_size.h"

#include <google/protobuf/io/coded_stream.h>
#include <zstd.h>

#include <cstring>

#include "common/file.h"
#include "common/report/chunk.h"
#include "common/report/slice_codec.h"
#include "common/text.h"
#include "common/units.h"
#include "warpline/v1/report.pb.h"

namespace warpline::server {
namespace {

// The jitter of real times takes bytes an event, and this ratio allows for 0.4.
constexpr uint64_t kMaxReportRatio = 200;
constexpr uint64_t kFreeReportBytes = uint64_t{256} << 20;

// Only the chunk's first zstd block is unpacked. In doubt the chunk counts as full.
uint64_t CountChunkSlices(ZSTD_DCtx* context, std::string_view stored) {
  uint32_t count = 0;
  ZSTD_inBuffer in = {stored.data(), stored.size(), 0};
  ZSTD_outBuffer out = {&count, sizeof count, 0};
  ZSTD_DCtx_reset(context, ZSTD_reset_session_only);
  const bool failed = ZSTD_isError(ZSTD_decompressStream(context, &out, &in)) != 0;
  if (failed || out.pos < out.size) return kMaxSlicesPerChunk;
  return std::min<uint64_t>(count, kMaxSlicesPerChunk);
}

// An empty entry is two bytes in the file and an object in memory, so entries are counted.
uint64_t MeasureMetadata(std::string_view raw) {
  constexpr uint64_t kBytesOfEntry = 96;
  constexpr uint64_t kGrowthOfMessage = 12;
  constexpr uint32_t kLengthDelimited = 2;
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(raw.data()),
                                            static_cast<int>(raw.size()));
  uint64_t bytes = 0;
  while (const uint32_t tag = in.ReadTag()) {
    int length = 0;
    if ((tag & 7) != kLengthDelimited || !in.ReadVarintSizeAsInt(&length) || !in.Skip(length)) {
      return bytes + raw.size() * kBytesOfEntry / 2;
    }
    const bool is_text = tag >> 3 == v1::Metadata::kStringsFieldNumber ||
                         tag >> 3 == v1::Metadata::kShaderCodesFieldNumber;
    bytes += kBytesOfEntry + length * (is_text ? 1 : kGrowthOfMessage);
  }
  return bytes;
}

}  // namespace

Result<uint64_t> MeasureReport(const std::string& path, uint64_t enough) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  ASSIGN_OR_RETURN(const std::string head, file.ReadAt(0, kReportHeaderBytes));
  uint64_t bytes = 0;
  if (head != ReportHeader()) return bytes;
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx);
  ChunkHeader header{};
  for (uint64_t at = head.size(); bytes <= enough; at += sizeof header + header.stored_bytes) {
    ASSIGN_OR_RETURN(const std::string fields, file.ReadAt(at, sizeof header));
    if (fields.size() < sizeof header) break;
    std::memcpy(&header, fields.data(), sizeof header);
    if (header.stored_bytes > kMaxChunkBytes || header.raw_bytes > kMaxChunkBytes) break;
    ASSIGN_OR_RETURN(const std::string stored,
                     file.ReadAt(at + sizeof header, header.stored_bytes));
    if (ChunkChecksum(header, stored) != header.checksum) break;
    uint64_t in_memory = 0;
    if (header.kind == ChunkKind::kSlices) {
      in_memory = CountChunkSlices(context.get(), stored) * kBytesOfEvent;
    } else if (header.kind == ChunkKind::kMetadata) {
      const Result<std::string> raw = UnpackChunk(header, stored);
      if (!raw.ok()) break;
      in_memory = MeasureMetadata(*raw);
    }
    // Padding takes no memory, but it takes time to unpack.
    bytes += std::max<uint64_t>(in_memory, header.raw_bytes);
  }
  return bytes;
}

Result<uint64_t> AdmitReport(const std::string& path, uint64_t sent_bytes, uint64_t max_bytes) {
  const uint64_t plausible = kFreeReportBytes + kMaxReportRatio * sent_bytes;
  ASSIGN_OR_RETURN(const uint64_t bytes, MeasureReport(path, std::min(plausible, max_bytes)));
  if (bytes > max_bytes) {
    return Error(Code::kInvalidArgument,
                 "the report unpacks to more than the server's limit of {} (--max-unpacked)",
                 FormatBytes(max_bytes));
  }
  if (bytes > plausible) {
    return Error(Code::kInvalidArgument,
                 "the report unpacks to more than the limit of {} plus {} times its size",
                 FormatBytes(kFreeReportBytes), kMaxReportRatio);
  }
  return bytes;
}

}  // namespace warpline::server
