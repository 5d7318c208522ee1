// A profiled process that writes what it likes into its shared memory. The agent must still end up
// with a report that the server takes. An input is a list of moves, each a Move and its operands.

#include <unistd.h>

#include "agent/run/process_recorder.h"
#include "server/analysis/summary.h"
#include "tests/fuzz/targets.h"
#include "tests/support/test_report.h"

namespace warpline::fuzz {
namespace {

enum class Move : uint8_t {
  // As the collector would, but with any records.
  kPublish,
  kOverwriteControl,
  kOverwriteHeader,
  kOverwriteBlock,
  // The agent's turn: it reads, or finds its spool full.
  kDrain,
  kDiscard,
  kCount,
};

// As much of `bytes` as fits, at any offset in `object`.
template <typename Object>
void Overwrite(Object* object, size_t offset, std::string_view bytes) {
  offset %= sizeof *object;
  bytes.copy(reinterpret_cast<char*>(object) + offset, sizeof *object - offset);
}

void Publish(Input* input, wire::SharedMemory* shared) {
  const uint64_t sequence = shared->control.next_sequence++;
  const size_t index = sequence % wire::kBlockCount;
  wire::BlockHeader& header = shared->headers[index];
  header.sequence = sequence;
  header.thread = input->Take<uint8_t>();
  header.state = static_cast<wire::BlockState>(input->Take<uint8_t>());
  const std::string_view records = input->TakeSized();
  header.used = records.size();
  Overwrite(&shared->blocks[index], 0, records);
  shared->control.claimed[index / 64] |= uint64_t{1} << index % 64;
}

bool RunCollector(std::string_view moves) {
  Input input(moves);
  const auto flags = input.Take<uint8_t>();
  agent::CaptureWindow window = {.profiler_api = (flags & 1) != 0};
  if ((flags & 2) != 0) window.start_ns = 150;
  if ((flags & 4) != 0) window.stop_ns = 450;
  const pid_t inner_pid = (flags & 8) != 0 ? 1 : 0;
  v1::HostInfo host;
  host.add_gpus()->set_uuid("GPU-00000000-0000-0000-0000-000000000000");

  TestReport report;
  auto memory = Must(agent::CollectorMemory::Create({}, window.stop_ns));
  wire::SharedMemory* shared = &memory->shared();
  shared->control.attached = 1;
  agent::ProcessRecorder recorder(&report.writer(), std::move(memory), getpid(), {}, window, &host,
                                  inner_pid);
  while (!input.empty()) {
    const auto move = static_cast<Move>(input.Take<uint8_t>() % static_cast<int>(Move::kCount));
    if (move == Move::kPublish) {
      Publish(&input, shared);
    } else if (move == Move::kDrain) {
      recorder.Drain();
      Must(report.writer().Flush());
    } else if (move == Move::kDiscard) {
      recorder.Discard("no room");
    } else {
      const size_t index = input.Take<uint16_t>() % wire::kBlockCount;
      const size_t offset = input.Take<uint32_t>();
      const std::string_view bytes = input.TakeSized();
      if (move == Move::kOverwriteControl) Overwrite(&shared->control, offset, bytes);
      if (move == Move::kOverwriteHeader) Overwrite(&shared->headers[index], offset, bytes);
      if (move == Move::kOverwriteBlock) Overwrite(&shared->blocks[index], offset, bytes);
    }
  }
  recorder.StopCapture();
  recorder.Finish(1000);

  const server::Trace trace = report.FinishAndLoad(1000);
  uint64_t slices = 0;
  for (const server::Track& track : trace.tracks) slices += track.slices.size();
  if (slices != report.writer().slice_count() ||
      server::Summarize(trace).lost_events() != report.writer().lost_count()) {
    throw std::runtime_error("the report does not hold what the agent counted");
  }
  return slices > 0 && trace.losses.empty();
}

template <typename Record>
std::string OnTheWire(Record record, std::string_view text = "") {
  record.header = {Record::kType, static_cast<uint16_t>(sizeof record + text.size())};
  std::string bytes = BytesOf(record).append(text);
  bytes.resize(wire::Padded(bytes.size()));
  return bytes;
}

std::string Published(uint8_t thread, wire::BlockState state, std::string_view records) {
  return BytesOf(Move::kPublish) + BytesOf(thread) + BytesOf(static_cast<uint8_t>(state)) +
         Sized(records);
}

std::string Overwritten(Move move, uint32_t offset, std::string_view bytes) {
  return BytesOf(move) + BytesOf(uint16_t{0}) + BytesOf(offset) + Sized(bytes);
}

std::vector<std::string> CollectorSeeds() {
  using Kind = wire::AnnotationKind;
  const wire::GpuWork work = {.cupti_start_ns = 5200, .cupti_end_ns = 5300, .correlation = 1};
  const std::string cuda =
      OnTheWire(wire::Clock{.cupti_ns = 6000, .monotonic_ns = 1000}) +
      OnTheWire(wire::Name{.slot = 1}, "_Z4stepPfi") + OnTheWire(wire::Device{}, "H100") +
      OnTheWire(wire::Call{{}, 1, 5160, 5170, 7, 1}) + OnTheWire(wire::Kernel{{}, 1, work}) +
      OnTheWire(wire::Copy{.copy_kind = 1, .work = work, .bytes = 64}) +
      OnTheWire(wire::Memset{.work = work}) + OnTheWire(wire::Memory{.cupti_ns = 5400}) +
      OnTheWire(wire::Note{}, "A note.");
  const auto annotation = [](Kind kind, uint64_t range) {
    return OnTheWire(wire::Annotation{.capture_epoch = 1,
                                      .time_ns = 200,
                                      .range = range,
                                      .style = {.domain_bytes = 2, .kind = kind}},
                     "ioread");
  };
  const auto end = [](uint64_t range) { return OnTheWire(wire::RangeEnd{{}, 1, 500, range}); };
  const std::string nvtx = annotation(Kind::kPush, 1) + annotation(Kind::kMark, 0) + end(1) +
                           annotation(Kind::kStart, wire::kStartEndBit) + end(wire::kStartEndBit) +
                           annotation(Kind::kPush, 2) + OnTheWire(wire::Sync{.time_ns = 300}) +
                           OnTheWire(wire::ThreadName{.thread = 7}, "loader");
  const std::string moves =
      Published(7, wire::BlockState::kOpen, nvtx) + BytesOf(Move::kDrain) +
      Published(0, wire::BlockState::kClosed, cuda) +
      Overwritten(Move::kOverwriteBlock, nvtx.size(), end(2)) +
      Overwritten(Move::kOverwriteHeader, offsetof(wire::BlockHeader, used),
                  BytesOf<uint32_t>(nvtx.size() + end(2).size())) +
      Overwritten(Move::kOverwriteHeader, offsetof(wire::BlockHeader, thread_name), "main") +
      Overwritten(Move::kOverwriteControl, offsetof(wire::Control, cuda_state),
                  BytesOf(wire::CudaState::kTracing) + std::string(56, '\0'));
  return {'\0' + moves, '\xf' + moves};
}

}  // namespace

const Target kCollector = {RunCollector, CollectorSeeds};

}  // namespace warpline::fuzz
