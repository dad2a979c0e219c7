#include "sim/service/run/serial_outcomes.h"

namespace seckill::racing {
namespace {

// Every order of every subset, the empty one included.
void add_orders(std::vector<std::vector<int>>& orders, const std::vector<int>& start, int count) {
  orders.push_back(start);
  for (int request = 0; request < count; ++request) {
    if (std::ranges::count(start, request) > 0) continue;
    auto longer = start;
    longer.push_back(request);
    add_orders(orders, longer, count);
  }
}

bool is_much_longer(Duration one, Duration other) { return one > other * 5 / 4; }

bool is_server_error(const RanSchedule& ran, std::size_t request) {
  const auto& response = ran.responses[request];
  return response.status == 0
             ? !response.timed_out
             : ran.replies[request].outcome == Outcome::error && response.status != 401;
}

}  // namespace

SerialOutcomes::SerialOutcomes(Context& context, RaceStage& stage, const Race& race)
    : context_(context), stage_(stage), race_(race), serial_(1), comparer_(context, race) {}

void SerialOutcomes::run_remaining(bool on_one_node) {
  std::vector<std::vector<int>> orders;
  add_orders(orders, {}, static_cast<int>(race_.requests.size()));
  for (const auto& order : orders) {
    const auto is_it = [&](const auto& one) {
      return one.first == order && one.second.was_on_one_node == on_one_node;
    };
    if (order.empty() || std::ranges::any_of(serial_, is_it)) continue;
    context_.listener.progress(&order - orders.data(), std::ssize(orders),
                               say("progress.serial", {{"race", race_.name}}));
    const Lineup lineup{.requests = order, .is_on_one_node = on_one_node};
    if (const auto ran = stage_.run_serially(race_, lineup)) add(*ran, lineup);
  }
}

void SerialOutcomes::add(const RanSchedule& ran, const Lineup& lineup) {
  const auto& requests = lineup.requests;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const auto& response = ran.responses[i];
    if (is_server_error(ran, i)) failing_.insert(requests[i]);
    const bool has_no_route = response.status == 404 || response.status == 405;
    if (ran.succeeded(i) || (is_answer(ran.replies[i].outcome) && !has_no_route)) {
      answered_.insert(requests[i]);
    } else {
      failures_[requests[i]] = response;
    }
  }
  const bool has_sold_out = race_.stock == 1 && requests.size() == 2 && ran.succeeded(0) &&
                            ran.replies[1].outcome == Outcome::refused;
  if (has_sold_out && ran.responses[1].status != http_too_many_requests)
    context_.sold_out_reply = ran.responses[1];
  const auto* start = context_.running.redis().starting_state();
  for (const auto& entry : ran.log.entries) {
    const auto* call = entry.ran() ? entry.ran()->call.get() : nullptr;
    if (!call || !call->sent.signature.starts_with("INCR") || call->keys.empty()) continue;
    const auto& key = call->keys.front().key;
    if (!start->has(key.first, key.second)) counters_.insert(key);
  }
  serial_.emplace_back(requests, outcome_of(ran, lineup));
  first_runs_ended_ = steady_now();
}

bool SerialOutcomes::any_succeeds() const {
  return std::ranges::any_of(serial_,
                             [](const auto& one) { return !one.second.successes.empty(); });
}

std::optional<Message> SerialOutcomes::broken_request() const {
  for (const auto& [request, response] : failures_) {
    if (!answered_.contains(request))
      return Message("reason.request-always-fails",
                     {{"request", request + 1},
                      {"path", race_.requests.at(static_cast<std::size_t>(request)).path},
                      {"reply", context_.running.describe(response)}});
  }
  return std::nullopt;
}

bool SerialOutcomes::compares_no_change() {
  return std::ranges::all_of(
      serial_, [&](const auto& one) { return comparer_.has_same_state(one.second, {}); });
}

// A column that differs when a serial order runs again holds a time, a generated id, a reference to
// one, something random, or the name of the consumer that happened to get the work.
void SerialOutcomes::find_generated_columns() {
  std::set<std::pair<std::vector<int>, bool>> done;
  for (const auto& [order, first] : std::vector(serial_)) {
    if (order.empty() || !done.emplace(order, first.was_on_one_node).second) continue;
    run_again(order, first);
    // Consumers take turns, so another gets the very next piece of work.
    if (context_.has_consumers && order.size() == 1) run_again(order, first);
  }
}

// Every counter is moved on first. One in Redis may be a limit and not an id. Moving it on then
// changes who succeeds.
void SerialOutcomes::run_again(const std::vector<int>& order, const RaceOutcome& first) {
  constexpr std::int64_t step = 1000;
  const Lineup lineup{.requests = order, .is_on_one_node = first.was_on_one_node};
  for (const bool moves_redis_counters : {true, false}) {
    stage_.before_next_schedule = [&] {
      context_.state.with_remembered_tables(
          [](SqlSnapshot& tables) { tables.advance_counters(step); });
      for (const auto& [database, key] : moves_redis_counters ? counters_ : std::set<RedisKey>{})
        context_.running.redis().admin(database).demand({"SET", key, std::to_string(step)});
    };
    const auto ran = stage_.run_serially(race_, lineup);
    if (!ran) return;
    const auto again = outcome_of(*ran, lineup);
    if (again.successes != first.successes && moves_redis_counters) continue;
    comparer_.note_differences(first, again);
    serial_.emplace_back(order, again);
    return;
  }
}

std::optional<Difference> SerialOutcomes::compare(const RaceOutcome& outcome) {
  Difference nearest{Message("detail.other-successes", {{"who", lanes_of(outcome.successes)}})};
  nearest.is_in_successes = true;
  if (!outcome.writes.empty()) nearest.parts = outcome.writes.rbegin()->second;
  if (outcome.writes.size() > 1 && outcome.successes.size() > 1)
    nearest.text = Message("detail.both-wrote", {{"who", lanes_of(outcome.successes)}});
  nearest.leaves_serial_state =
      race_.is_discovered() && std::ranges::any_of(serial_, [&](const auto& one) {
        return comparer_.has_same_state(outcome, one.second);
      });
  auto fewest = std::numeric_limits<std::size_t>::max();
  for (const auto& [order, serial] : serial_) {
    if (is_much_longer(serial.pause, outcome.length) ||
        !comparer_.has_same_successes(outcome, serial))
      continue;
    auto [places, difference] = comparer_.distance(outcome, serial);
    if (places == 0) return std::nullopt;
    if (places >= fewest) continue;
    fewest = places;
    nearest = std::move(difference);
  }
  return nearest;
}

std::optional<Message> SerialOutcomes::new_error_in(const RanSchedule& ran, const Lineup& lineup) {
  const auto& requests = lineup.requests;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (!is_server_error(ran, i) || failing_.contains(requests[i])) continue;
    run_remaining(lineup.is_on_one_node);
    if (!failing_.contains(requests[i]))
      return Message("detail.got", {{"who", lanes_of({requests[i]})},
                                    {"reply", context_.running.describe(ran.responses[i])}});
  }
  return std::nullopt;
}

// Our own waiting may have outlasted something, such as the window of a rate limit. Requests that
// come one at a time may be as far apart.
void SerialOutcomes::run_as_slowly_as(const RaceOutcome& outcome) {
  constexpr auto shortest_pause = std::chrono::milliseconds(400);
  auto lineup = Lineup::all_of(race_);
  lineup.is_on_one_node = outcome.was_on_one_node;
  lineup.pause = std::min<Duration>(outcome.length, longest_debt);
  if (lineup.pause < shortest_pause) return;
  const auto is_alike = [&](const auto& one) {
    const auto& [order, serial] = one;
    return order == lineup.requests && serial.was_on_one_node == lineup.is_on_one_node &&
           !is_much_longer(serial.pause, lineup.pause) &&
           !is_much_longer(lineup.pause, serial.pause);
  };
  do {
    if (std::ranges::any_of(serial_, is_alike)) continue;
    if (const auto ran = stage_.run_serially(race_, lineup))
      serial_.emplace_back(lineup.requests, outcome_of(*ran, lineup));
    if (!compare(outcome))
      return context_.note(Message("note.serial-if-slow", {{"race", race_.name}}));
  } while (std::ranges::next_permutation(lineup.requests).found);
}

std::optional<Difference> SerialOutcomes::difference_of(const RaceOutcome& outcome) {
  // Each order runs once, whatever the number of schedules that ask for it.
  if (compare(outcome)) run_remaining(outcome.was_on_one_node);
  // Most generated values differ at once. A time in whole seconds shows only after a wait, which is
  // not spared where this check is the only rule and must say what it could not compare.
  if (compare(outcome) && !has_no_rule(context_.service) && !std::exchange(has_run_again_, true))
    find_generated_columns();
  if (compare(outcome) && !std::exchange(has_waited_, true)) {
    context_.running.let_pass(first_runs_ended_ + std::chrono::milliseconds(1100) - steady_now());
    find_generated_columns();
  }
  if (compare(outcome)) run_as_slowly_as(outcome);
  return compare(outcome);
}

}  // namespace seckill::racing
