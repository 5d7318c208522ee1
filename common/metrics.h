// Prometheus' text format.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace warpline {

class MetricsPage {
 public:
  // Values come from a fixed set, such as an enum's names, and never from users.
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // Starts a metric, whose `type` is "counter", "gauge" or "histogram". Its samples follow.
  void Begin(std::string_view name, std::string_view type, std::string_view help);
  // `suffix` is for a histogram's "_bucket", "_sum" and "_count".
  void Sample(double value, Labels labels = {}, std::string_view suffix = {});

  // A metric of one sample.
  template <typename Number>
  void Add(std::string_view name, std::string_view type, std::string_view help, Number value) {
    Begin(name, type, help);
    Sample(static_cast<double>(value));
  }
  // The version, and this process's memory, processor time and threads.
  void AddProcess();

  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

}  // namespace warpline
