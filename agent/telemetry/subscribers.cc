#include "agent/telemetry/subscribers.h"

#include <algorithm>
#include <cstring>

#include "common/clock.h"
#include "common/text.h"
#include "warpline/v1/live.pb.h"

namespace warpline::agent {
namespace {

// 32 MiB.
constexpr size_t kMaxUntakenReadings = size_t{1} << 20;

int64_t PeriodOf(const SubscriptionOptions& options) {
  return kSecond / std::clamp(options.hz, 1U, kMaxGpuMetricsHz);
}

}  // namespace

uint64_t Subscribers::Add(SubscriptionOptions options) {
  Subscriber& subscriber = subscribers_[++last_id_];
  subscriber.options = std::move(options);
  for (const auto& [number, device] : devices_) Offer(device.description, &subscriber);
  for (const auto& [source, problem] : problems_) Warn(source.first, problem, &subscriber);
  return last_id_;
}

std::string Subscribers::Order() const {
  std::set<std::string> lines;
  for (const auto& [id, subscriber] : subscribers_) {
    const int64_t period_ns = PeriodOf(subscriber.options);
    if (subscriber.options.gpus.empty()) lines.insert(Format("{} ", period_ns));
    for (const std::string& uuid : subscriber.options.gpus) {
      lines.insert(Format("{} {}", period_ns, uuid));
    }
  }
  return Join(lines, "\n");
}

void Subscribers::Offer(const SampledGpu& gpu, Subscriber* subscriber) {
  const std::vector<std::string>& wanted = subscriber->options.gpus;
  if (!wanted.empty() && std::find(wanted.begin(), wanted.end(), gpu.gpu.uuid()) == wanted.end()) {
    return;
  }
  if (subscriber->gpus.insert(gpu.gpu.id()).second) subscriber->batch.gpus.push_back(gpu);
}

void Subscribers::Warn(uint32_t gpu, const std::string& problem, Subscriber* subscriber) {
  if (problem.empty() || (gpu != kEveryGpu && !subscriber->gpus.contains(gpu))) return;
  if (subscriber->warned.insert(problem).second) subscriber->batch.warnings.push_back(problem);
}

void Subscribers::AddGpu(const Packet& packet) {
  v1::GpuHistory sent;
  if (!sent.ParseFromString(packet.body) || sent.series_size() != kGauges.size()) return;
  SampledGpu& gpu = devices_[packet.header.gpu].description;
  gpu.gpu = sent.gpu();
  for (int i = 0; i < sent.series_size(); ++i) gpu.limits[i] = sent.series(i).gauge().limit();
  for (auto& [id, subscriber] : subscribers_) Offer(gpu, &subscriber);
}

void Subscribers::AddReadings(const Packet& packet) {
  std::vector<Reading> readings(packet.body.size() / sizeof(Reading));
  std::memcpy(readings.data(), packet.body.data(), readings.size() * sizeof(Reading));
  Device& device = devices_[packet.header.gpu];
  // Two sources give `gpu_active`, and overlap as one takes over from the other.
  for (Reading& reading : readings) {
    int64_t& last_end_ns = device.ends_ns.at(static_cast<size_t>(reading.gauge));
    const int64_t end_ns = std::max(reading.end_ns(), last_end_ns);
    reading.start_ns = std::max(reading.start_ns, last_end_ns);
    reading.duration_ns = end_ns - reading.start_ns;
    last_end_ns = end_ns;
  }
  for (auto& [id, subscriber] : subscribers_) {
    if (!subscriber.gpus.contains(packet.header.gpu)) continue;
    ReadingBatch& batch = subscriber.batch;
    if (batch.readings.size() >= kMaxUntakenReadings) {
      batch.lost += readings.size();
      continue;
    }
    for (const Reading& reading : readings) {
      subscriber.averager.Add(reading, PeriodOf(subscriber.options), &batch.readings);
    }
  }
}

void Subscribers::Deliver(const Packet& packet) {
  const PacketHeader& header = packet.header;
  if (header.kind == PacketKind::kGpu) {
    AddGpu(packet);
  } else if (header.kind == PacketKind::kReadings) {
    AddReadings(packet);
  } else if (header.kind == PacketKind::kLost) {
    for (auto& [id, subscriber] : subscribers_) {
      if (subscriber.gpus.contains(header.gpu)) subscriber.batch.lost += header.number;
    }
  } else if (header.kind == PacketKind::kProblem) {
    const std::string& problem = problems_[{header.gpu, header.number}] = ToUtf8(Trim(packet.body));
    for (auto& [id, subscriber] : subscribers_) Warn(header.gpu, problem, &subscriber);
  }
}

std::set<std::string> Subscribers::Problems() const {
  std::set<std::string> problems;
  for (const auto& [source, problem] : problems_) {
    if (!problem.empty()) problems.insert(problem);
  }
  return problems;
}

void Subscribers::Flush(uint64_t id) {
  Subscriber& subscriber = subscribers_.at(id);
  subscriber.averager.Flush(&subscriber.batch.readings);
}

ReadingBatch Subscribers::Take(uint64_t id) { return std::exchange(subscribers_.at(id).batch, {}); }

}  // namespace warpline::agent
