#include <algorithm>
#include <numeric>

#include "common/text.h"
#include "server/timeline/events/queries.h"
#include "server/timeline/events/selected.h"

namespace warpline::server {
namespace {

constexpr uint32_t kMaxListedEvents = 1000;
constexpr uint64_t kMaxListDepth = 100'000;

struct ListedEvent {
  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison's 0 for a pointer.
  auto operator<=>(const ListedEvent&) const = default;

  int64_t key;
  int64_t start_ns;
  SlicePlace place;
};

// By label. Equal names have equal ranks.
std::vector<uint32_t> RanksOfNames(const Trace& tables) {
  const auto name = [&](uint32_t id) {
    const v1::Label& label = tables.labels[id];
    return std::tie(tables.strings[label.annotation().domain()], tables.NameOf(label));
  };
  std::vector<uint32_t> order(tables.labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return name(a) < name(b); });
  std::vector<uint32_t> ranks(order.size());
  for (uint32_t i = 1; i < order.size(); ++i) {
    ranks[order[i]] = name(order[i]) == name(order[i - 1]) ? ranks[order[i - 1]] : i;
  }
  return ranks;
}

// The first few of millions, at a constant cost for each.
class FirstEvents {
 public:
  FirstEvents(size_t count, bool descending) : count_(count), order_{descending} {}

  void Offer(const ListedEvent& event) {
    if (worst_ && !order_(event, *worst_)) return;
    kept_.push_back(event);
    if (kept_.size() <= 2 * count_) return;
    const auto cut = kept_.begin() + static_cast<ptrdiff_t>(count_);
    std::nth_element(kept_.begin(), cut, kept_.end(), order_);
    worst_ = *cut;
    kept_.erase(cut, kept_.end());
  }

  std::vector<ListedEvent> Take() && {
    std::sort(kept_.begin(), kept_.end(), order_);
    kept_.resize(std::min(kept_.size(), count_));
    return std::move(kept_);
  }

 private:
  struct Order {
    bool operator()(const ListedEvent& a, const ListedEvent& b) const {
      return descending ? b < a : a < b;
    }
    bool descending;
  };

  size_t count_;
  Order order_;
  std::vector<ListedEvent> kept_;
  // Nothing from this one on can be among the first.
  std::optional<ListedEvent> worst_;
};

}  // namespace

Result<v1::ListEventsResponse> ListEvents(const TimelineIndex& index,
                                          const v1::ListEventsRequest& request) {
  const uint64_t depth = uint64_t{request.offset()} + request.limit();
  if (request.limit() > kMaxListedEvents || depth > kMaxListDepth) {
    return Error(Code::kInvalidArgument,
                 "a list gives at most {} events at a time, of its first {}; narrow the selection",
                 kMaxListedEvents, kMaxListDepth);
  }
  const v1::EventOrder order = request.order();
  if (!v1::EventOrder_IsValid(order)) return Status(Code::kInvalidArgument, "the order is unknown");
  ASSIGN_OR_RETURN(const SelectedEvents events, SelectedEvents::Of(index, request.selection()));
  const std::vector<uint32_t> ranks =
      order == v1::EVENT_ORDER_NAME ? RanksOfNames(index.tables()) : std::vector<uint32_t>();

  FirstEvents first(depth, request.descending());
  uint64_t total = 0;
  const auto offer = [&](const SlicePlace& place, const Slice& slice) {
    int64_t key = 0;
    if (order == v1::EVENT_ORDER_DURATION) key = slice.duration_ns;
    if (order == v1::EVENT_ORDER_NAME) key = ranks[slice.label];
    if (order == v1::EVENT_ORDER_ROW) key = place.row;
    first.Offer({key, slice.start_ns, place});
    ++total;
  };
  events.ForEach(offer, request.descending());

  v1::ListEventsResponse response;
  response.set_total(total);
  const std::vector<ListedEvent> listed = std::move(first).Take();
  for (size_t i = request.offset(); i < listed.size(); ++i) {
    *response.add_events() = EventAt(index, listed[i].place);
  }
  return response;
}

}  // namespace warpline::server
