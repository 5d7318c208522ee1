#include "cli/commands/history.h"

#include <algorithm>
#include <cmath>

#include "cli/client.h"
#include "cli/output/reading.h"
#include "cli/output/terminal.h"
#include "common/quantity.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::cli {
namespace {

using Points = google::protobuf::RepeatedField<float>;

// What a line of the table holds besides its chart.
constexpr size_t kHistoryFiguresWidth = 72;

// A gap is a space.
std::string Sparkline(const Points& means, double top) {
  constexpr std::array<const char*, 8> kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string line;
  for (const float mean : means) {
    const double share = top > 0 ? std::clamp(mean / top, 0.0, 1.0) : 0;
    line += std::isfinite(mean) ? kBars[std::lround(share * (kBars.size() - 1))] : " ";
  }
  return line;
}

std::string SeriesAsText(const v1::Series& series) {
  double least = NAN;
  double most = NAN;
  double sum = 0;
  int count = 0;
  for (const float value : series.min()) least = std::fmin(least, value);
  for (const float value : series.max()) most = std::fmax(most, value);
  for (const float mean : series.mean()) {
    if (std::isfinite(mean)) sum += mean, ++count;
  }
  if (count == 0 || !std::isfinite(least + most)) return {};
  const v1::Gauge& gauge = series.gauge();
  return Format("  {:<32} {:>11} {:>11} {:>11}  {}\n", Printable(series.title()),
                ReadingAsText(sum / count, gauge.unit()), ReadingAsText(least, gauge.unit()),
                ReadingAsText(most, gauge.unit()),
                Sparkline(series.mean(), gauge.limit() > 0 ? gauge.limit() : most));
}

std::string HistoryAsText(const v1::HostHistory& history) {
  std::string text;
  for (const v1::GpuHistory& gpu : history.gpus()) {
    const std::string name = Format("GPU {}: {}", gpu.gpu().id(), Printable(gpu.gpu().name()));
    text += Format("{}{:<34} {:>11} {:>11} {:>11}  From {}, {} each\n", text.empty() ? "" : "\n",
                   CutTo(name, 34), "Mean", "Min", "Max", FormatLocalTime(history.start_unix_ns()),
                   FormatDuration(history.step_ns()));
    for (const v1::Series& series : gpu.series()) text += SeriesAsText(series);
  }
  return text;
}

std::string PointAsJson(float value) { return std::isfinite(value) ? Format("{}", value) : "null"; }

// A row for each point that has a reading.
std::string HistoryAsCsv(const v1::HostHistory& history) {
  v1::Table table = NewTable({{"gpu", v1::UNIT_COUNT},
                              {"metric"},
                              {"unit"},
                              {"start_unix_ns", v1::UNIT_COUNT},
                              {"mean"},
                              {"min"},
                              {"max"}});
  for (const v1::GpuHistory& gpu : history.gpus()) {
    for (const v1::Series& s : gpu.series()) {
      for (int i = 0; i < std::min({s.mean_size(), s.min_size(), s.max_size()}); ++i) {
        if (!std::isfinite(s.mean(i))) continue;
        AddRow(&table, {int64_t{gpu.gpu().id()}, s.gauge().key(), s.gauge().unit(),
                        history.start_unix_ns() + i * history.step_ns(), PointAsJson(s.mean(i)),
                        PointAsJson(s.min(i)), PointAsJson(s.max(i))});
      }
    }
  }
  return TableAsCsv(table);
}

std::string PointsAsJson(const Points& points) {
  std::vector<std::string> values;
  for (const float value : points) values.push_back(PointAsJson(value));
  return JsonArray(values);
}

std::string HistoryAsJson(const v1::HostHistory& history) {
  std::vector<std::string> gpus;
  for (const v1::GpuHistory& gpu : history.gpus()) {
    std::vector<std::string> all;
    for (const v1::Series& series : gpu.series()) {
      all.push_back(JsonObject(series.gauge())
                        .AddFields(series, {"gauge", "mean", "min", "max"})
                        .Add("mean", PointsAsJson(series.mean()))
                        .Add("min", PointsAsJson(series.min()))
                        .Add("max", PointsAsJson(series.max()))
                        .Text());
    }
    gpus.push_back(JsonObject(gpu.gpu()).Add("series", JsonArray(all)).Text());
  }
  return JsonObject().AddFields(history, {"gpus"}).Add("gpus", JsonArray(gpus)).Text() + "\n";
}

}  // namespace

Status ShowHistory(const HistoryOptions& options, OutputFormat format) {
  v1::GetHostHistoryRequest request;
  request.set_host(ToUtf8(options.host));
  if (!options.since.empty()) {
    ASSIGN_OR_RETURN(const int64_t span_ns, ParseDuration(options.since));
    request.set_span_ns(span_ns);
  }
  request.set_points(options.points);
  if (format == OutputFormat::kTable && options.points == 0) {
    request.set_points(
        std::clamp(TerminalWidth(), kHistoryFiguresWidth + 8, kHistoryFiguresWidth + 120) -
        kHistoryFiguresWidth);
  }
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  if (client.own_server()) {
    return {Code::kFailedPrecondition,
            "only an agent that stays keeps a history; start `warpline up --gpu-history 24h`, or "
            "choose a server with `warpline login`"};
  }
  ASSIGN_OR_RETURN(const auto history, client.Call<v1::HostHistory>(request));
  if (format == OutputFormat::kJson) return PrintResult(HistoryAsJson(history));
  RETURN_IF_ERROR(
      PrintResult(format == OutputFormat::kCsv ? HistoryAsCsv(history) : HistoryAsText(history)));
  for (const std::string& note : history.notes()) PrintMessage(note);
  return {};
}

}  // namespace warpline::cli
