#include "sim/audit/excerpt.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace seckill {
namespace {

constexpr std::size_t most_requests_each = 64;
constexpr int last_aimed_buyer = 17;

// An event's place in the order of one store: the store, then two numbers that rise in it.
using StorePlace = std::tuple<int, std::int64_t, int>;

std::optional<StorePlace> place_in_store(const Event& event) {
  const auto in_redis = [](const RedisPlace& place) {
    return StorePlace(place.master, place.sequence, 0);
  };
  if (const auto* change = event.key_change()) return in_redis(change->place);
  if (const auto* cut = event.as<ReplicaCut>()) return in_redis(cut->place);
  if (const auto* struck = event.as<Struck>(); struck && strikes_redis(struck->fault))
    return in_redis(struck->place);
  const auto* operation = event.as<Operation>();
  if (!operation || !operation->knows_stock()) return std::nullopt;
  // The stock only falls, and whoever sees a value comes after the decrement that left it.
  constexpr int ledger = -1;
  const bool left_it = operation->decrements() && operation->answer == Answer::done;
  return StorePlace(ledger, -operation->number, left_it ? 0 : 1);
}

// An operation's time is that of its reply, which may be read late. This moves such times back,
// until they agree with each store's own order.
void follow_the_stores(Excerpt& events) {
  std::vector<std::pair<StorePlace, Event*>> placed;
  for (auto& [actor, event] : events) {
    if (const auto place = place_in_store(event)) placed.emplace_back(*place, &event);
  }
  std::ranges::stable_sort(placed, {}, [](const auto& row) { return row.first; });
  for (auto i = placed.size(); i-- > 1;) {
    const bool same_store = std::get<0>(placed[i - 1].first) == std::get<0>(placed[i].first);
    auto& earlier = placed[i - 1].second->at;
    if (same_store) earlier = std::min(earlier, placed[i].second->at - Duration(1));
  }
}

// An event that was moved back takes its own thread's earlier events with it.
void follow_the_threads(Excerpt& events) {
  std::map<std::tuple<int, int, Role>, Duration> latest;
  for (auto& [actor, event] : std::views::reverse(events)) {
    auto& bound =
        latest.try_emplace({actor.request, actor.node, actor.role}, event.at).first->second;
    event.at = std::min(event.at, bound);
    bound = event.at;
  }
}

void put_in_order(Excerpt& events) {
  const auto time_of = [](const ActorEvent& one) { return one.event.at; };
  constexpr int most_rounds = 8;
  std::ranges::stable_sort(events, {}, time_of);
  for (int round = 0; round < most_rounds; ++round) {
    follow_the_stores(events);
    follow_the_threads(events);
    if (std::ranges::is_sorted(events, {}, time_of)) return;
    std::ranges::stable_sort(events, {}, time_of);
  }
}

}  // namespace

Excerpt excerpt_of(const History& history, const Findings& found, bool whole) {
  std::set<int> named;
  std::set<std::int64_t> buyers;
  for (const auto& [finding, evidence] : found) {
    const auto& first = evidence.cases.front();
    named.insert(first.requests.begin(), first.requests.end());
    buyers.insert(first.user);
  }
  std::map<int, std::set<int>> lowest_of;  // by buyer: the lowest request numbers so far
  const auto wanted = [&](const Actor& actor) {
    if (whole || actor.request == no_request || named.contains(actor.request)) return true;
    if (actor.user > last_aimed_buyer && !buyers.contains(actor.user)) return false;
    auto& lowest = lowest_of[actor.user];
    lowest.insert(actor.request);
    if (lowest.size() > most_requests_each) lowest.erase(std::prev(lowest.end()));
    return lowest.contains(actor.request);
  };
  Excerpt events;
  std::map<std::pair<int, int>, int> operations;  // by request and node
  const auto keep = [&](const Actor& actor, const Event& event) {
    const bool repeats = event.is<Operation>() || event.is<TookOnOrder>();
    if (!repeats || ++operations[{actor.request, actor.node}] <= most_operations_each)
      events.push_back({actor, event});
  };
  history.read(keep, wanted);
  put_in_order(events);
  return events;
}

}  // namespace seckill
