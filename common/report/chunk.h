// The container of a .wlr file: a header, then checksummed zstd chunks (docs/report-format.md).
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/status.h"

struct ZSTD_CCtx_s;

namespace warpline {

static_assert(std::endian::native == std::endian::little, "the headers are stored as they lie");

constexpr std::string_view kReportMagic = "\x89WLR\r\n\x1a\n";
constexpr uint32_t kReportVersion = 1;
constexpr size_t kReportHeaderBytes = kReportMagic.size() + sizeof kReportVersion;
// Before and after compression.
constexpr uint32_t kMaxChunkBytes = 16U << 20;

enum class ChunkKind : uint32_t { kMetadata = 1, kSlices = 2 };

struct ChunkHeader {
  // CRC-32 of the rest of this header and the stored bytes.
  uint32_t checksum;
  ChunkKind kind;
  uint32_t stored_bytes;
  uint32_t raw_bytes;
};

std::string ReportHeader();
uint32_t ChunkChecksum(const ChunkHeader& header, std::string_view stored);
Result<std::string> UnpackChunk(const ChunkHeader& header, std::string_view stored);

class ChunkPacker {
 public:
  ChunkPacker();

  // Returns a header and `raw` compressed. zstd starts a block at each offset in `breaks`, so that
  // parts with unlike statistics get entropy tables of their own.
  Result<std::string> Pack(ChunkKind kind, std::string_view raw,
                           std::span<const size_t> breaks = {});

 private:
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
};

}  // namespace warpline
