// A .wlr file from anyone, through the reader to everything that the server does with a report.
//
// Mutating a file would seldom get past its checksums, so an input is a list of parts, each a Part
// and sized bytes, from which the file is made.

#include "common/report/chunk.h"
#include "common/report/reader.h"
#include "common/report/slice_codec.h"
#include "server/trace/load.h"
#include "tests/fuzz/targets.h"
#include "tests/support/rendering_report.h"
#include "tests/support/unit.h"

namespace warpline::fuzz {
namespace {

enum class Part : uint8_t {
  // Unpacked chunks.
  kMetadata,
  kColumns,
  // Slice structs, in which one changed byte changes one field of one event.
  kSlices,
  // A chunk's kind and unpacked size, then its compressed bytes.
  kStored,
  // Bytes of the file.
  kVerbatim,
  kCount,
};

constexpr size_t kSlicesInSeed = 150;

std::string ChunkOf(Part part, std::string_view bytes) {
  static ChunkPacker packer;
  Input input(bytes);
  if (part == Part::kMetadata) return Must(packer.Pack(ChunkKind::kMetadata, bytes));
  if (part == Part::kColumns) return Must(packer.Pack(ChunkKind::kSlices, bytes));
  if (part == Part::kSlices) {
    std::vector<Slice> slices;
    while (!input.empty()) slices.push_back(input.Take<Slice>());
    return Must(packer.Pack(ChunkKind::kSlices, EncodeSlices(slices).bytes));
  }
  if (part == Part::kVerbatim) return std::string(bytes);
  ChunkHeader header = {.kind = input.Take<ChunkKind>(), .raw_bytes = input.Take<uint32_t>()};
  const std::string_view stored = input.Take(bytes.size());
  header.stored_bytes = stored.size();
  header.checksum = ChunkChecksum(header, stored);
  return BytesOf(header).append(stored);
}

std::string FileOf(std::string_view parts) {
  std::string file;
  for (Input input(parts); !input.empty();) {
    const auto part = static_cast<Part>(input.Take<uint8_t>() % static_cast<int>(Part::kCount));
    file += ChunkOf(part, input.TakeSized());
  }
  return file;
}

bool RunReport(std::string_view input) {
  const Scratch scratch;
  const std::string path = scratch.Write("report.wlr", FileOf(input));
  const Result<server::Trace> trace = server::LoadTrace(path);
  if (!trace.ok()) {
    // Any other code would make an agent send the report again for ever.
    const Code code = trace.status().code();
    if (code != Code::kInvalidArgument && code != Code::kDataLoss) Must(trace.status());
    return false;
  }
  UseReport(*trace, path);
  return true;
}

// Takes a recording apart, and keeps its last events.
class SeedMaker : public ReportSink {
 public:
  explicit SeedMaker(Part slices_as) : slices_as_(slices_as) {}

  Status OnMetadata(const v1::Metadata& metadata) override {
    seed_ += BytesOf(Part::kMetadata) + Sized(metadata.SerializeAsString());
    return {};
  }

  Status OnSlices(std::span<const Slice> slices) override {
    slices_.insert(slices_.end(), slices.begin(), slices.end());
    return {};
  }

  std::string Finish() {
    std::sort(slices_.begin(), slices_.end(),
              [](const Slice& a, const Slice& b) { return a.start_ns < b.start_ns; });
    const auto kept = std::span(slices_).last(std::min(kSlicesInSeed, slices_.size()));
    std::string bytes = EncodeSlices(kept).bytes;
    if (slices_as_ == Part::kSlices) {
      bytes.assign(reinterpret_cast<const char*>(kept.data()), kept.size_bytes());
    } else if (slices_as_ != Part::kColumns) {
      const std::string chunk = ChunkOf(Part::kColumns, bytes);
      const std::string fields = BytesOf(ChunkKind::kSlices) + BytesOf<uint32_t>(bytes.size());
      bytes = slices_as_ == Part::kVerbatim ? chunk : fields + chunk.substr(sizeof(ChunkHeader));
    }
    return seed_ + BytesOf(slices_as_) + Sized(bytes);
  }

 private:
  Part slices_as_;
  std::string seed_ = BytesOf(Part::kVerbatim) + Sized(ReportHeader());
  std::vector<Slice> slices_;
};

std::vector<std::string> ReportSeeds() {
  std::vector<std::string> seeds;
  const auto add_file = [&](const std::string& path, Part slices_as) {
    SeedMaker maker(slices_as);
    Must(ReadReport(Must(File::Open(path, O_RDONLY)), &maker));
    seeds.push_back(maker.Finish());
  };
  const auto add = [&](const std::string& fixture, Part slices_as) {
    add_file(FixturePath(fixture + ".wlr"), slices_as);
  };
  RenderingReport rendering({.frames = 8});
  rendering.Finish();
  add_file(rendering.path(), Part::kSlices);
  for (const Part part : {Part::kColumns, Part::kStored, Part::kVerbatim}) add("vec_add", part);
  for (const char* fixture :
       {"vec_add", "every_kind", "pageable", "sync_each_step", "malloc_in_loop", "one_stream",
        "three_streams", "slow_loader", "tiny_kernels", "torch_problems/empty_cache.kineto"}) {
    add(fixture, Part::kSlices);
  }
  return seeds;
}

}  // namespace

const Target kReport = {RunReport, ReportSeeds};

}  // namespace warpline::fuzz
