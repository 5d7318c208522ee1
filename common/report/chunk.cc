#include "common/report/chunk.h"

#include <zlib.h>
#include <zstd.h>

#include <cstring>

#include "common/text.h"

namespace warpline {
namespace {

// Timing jitter is noise, so searching harder for matches only costs time.
constexpr int kCompressionLevel = 1;
constexpr size_t kBlockOverheadBytes = 8;

}  // namespace

std::string ReportHeader() {
  return std::string(kReportMagic)
      .append(reinterpret_cast<const char*>(&kReportVersion), sizeof kReportVersion);
}

uint32_t ChunkChecksum(const ChunkHeader& header, std::string_view stored) {
  const auto* fields = reinterpret_cast<const Bytef*>(&header) + sizeof header.checksum;
  const uLong checksum = crc32(0, fields, sizeof header - sizeof header.checksum);
  return crc32(checksum, reinterpret_cast<const Bytef*>(stored.data()), stored.size());
}

Result<std::string> UnpackChunk(const ChunkHeader& header, std::string_view stored) {
  std::string raw(header.raw_bytes, '\0');
  if (ZSTD_decompress(raw.data(), raw.size(), stored.data(), stored.size()) != raw.size()) {
    return Status(Code::kDataLoss, "it does not unpack to its stated size");
  }
  return raw;
}

ChunkPacker::ChunkPacker() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kCompressionLevel);
}

Result<std::string> ChunkPacker::Pack(ChunkKind kind, std::string_view raw,
                                      std::span<const size_t> breaks) {
  const size_t bound = ZSTD_compressBound(raw.size()) + kBlockOverheadBytes * breaks.size();
  if (bound > kMaxChunkBytes) {
    return Error(Code::kInvalidArgument, "a chunk of {} bytes is too large", raw.size());
  }
  std::string chunk(sizeof(ChunkHeader) + bound, '\0');
  ZSTD_outBuffer out = {chunk.data() + sizeof(ChunkHeader), bound, 0};
  ZSTD_inBuffer in = {raw.data(), 0, 0};
  ZSTD_CCtx_reset(context_.get(), ZSTD_reset_session_only);
  ZSTD_CCtx_setPledgedSrcSize(context_.get(), raw.size());
  for (size_t part = 0; part <= breaks.size(); ++part) {
    const bool last = part == breaks.size();
    in.size = last ? raw.size() : breaks[part];
    const size_t left =
        ZSTD_compressStream2(context_.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_flush);
    if (left != 0) return Error(Code::kInternal, "cannot compress: {}", ZSTD_getErrorName(left));
  }
  chunk.resize(sizeof(ChunkHeader) + out.pos);

  ChunkHeader header = {0, kind, static_cast<uint32_t>(out.pos), static_cast<uint32_t>(raw.size())};
  header.checksum = ChunkChecksum(header, std::string_view(chunk).substr(sizeof header));
  std::memcpy(chunk.data(), &header, sizeof header);
  return chunk;
}

}  // namespace warpline
