#include "agent/memory/tensor_recorder.h"

#include "agent/run/parse_record.h"
#include "common/report/memory_names.h"

namespace warpline::agent {
namespace {

v1::SliceKind SliceKindOfTensorStep(wire::TensorStep step) {
  switch (step) {
    case wire::TensorStep::kAllocation:
      return v1::SLICE_KIND_ALLOCATION;
    case wire::TensorStep::kRelease:
      return v1::SLICE_KIND_RELEASE;
    case wire::TensorStep::kFailure:
      return v1::SLICE_KIND_FAILED_ALLOCATION;
  }
  return v1::SLICE_KIND_UNSPECIFIED;
}

}  // namespace

uint32_t TensorRecorder::LabelOf(v1::SliceKind kind) {
  const auto [entry, added] = labels_.try_emplace(kind);
  if (added) {
    v1::Label label;
    label.set_kind(kind);
    label.mutable_transfer()->set_destination(v1::MEMORY_KIND_DEVICE);
    label.mutable_transfer()->set_allocator(v1::ALLOCATOR_FRAMEWORK);
    label.set_name(writer_->InternString(MemoryEventName(label)));
    entry->second = writer_->InternLabel(label);
  }
  return entry->second;
}

bool TensorRecorder::MayOpenWindow(const wire::Tensor& tensor) {
  if (skip_before_ns_ == 0) return false;
  int64_t& earliest_ns = earliest_ns_.try_emplace(tensor.device, wire::kNever).first->second;
  if (tensor.time_ns >= earliest_ns) return false;
  earliest_ns = tensor.time_ns;
  return true;
}

void TensorRecorder::Add(const wire::Tensor& tensor, uint32_t thread) {
  const v1::SliceKind kind = SliceKindOfTensorStep(tensor.step);
  if (kind == v1::SLICE_KIND_UNSPECIFIED || tensor.time_ns < 0 ||
      tensor.device >= ProcessTracks::kMaxGpus) {
    return writer_->AddLoss(kOverwrittenCause, 1);
  }
  if (tensor.time_ns < skip_before_ns_ || tensor.time_ns >= stop_ns_) return;
  const uint32_t track = tracks_->ThreadTrack(v1::TRACK_KIND_TENSORS, thread, tensor.device);
  writer_->Add({.start_ns = tensor.time_ns,
                .link = tracks_->Link(tensor.correlation),
                .value = tensor.bytes,
                .object = tensor.address,
                .track = track,
                .label = LabelOf(kind)});
  if (!MayOpenWindow(tensor) && tensor.restates_totals == 0) return;
  writer_->Add({.start_ns = tensor.time_ns,
                .value = tensor.reserved_bytes,
                .object = tensor.allocated_bytes,
                .track = track,
                .label = LabelOf(v1::SLICE_KIND_RESERVATION)});
}

}  // namespace warpline::agent
