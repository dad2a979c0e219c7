#include "sim/service/run/serial_outcomes.h"

#include "sim/service/profile/held_locks.h"
#include "sim/service/stores/key_names.h"
#include "store/base/text.h"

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

Message lanes_of(const std::set<int>& requests) {
  if (requests.empty()) return {"detail.no-request"};
  std::vector<Message> names;
  names.reserve(requests.size());
  for (const int request : requests)
    names.push_back(Message::verbatim(std::string(1, static_cast<char>('A' + request))));
  return Message::joined(names, Message("detail.and"));
}

bool is_much_longer(Duration one, Duration other) { return one > other * 5 / 4; }

bool is_server_error(const RanSchedule& ran, std::size_t request) {
  const auto& response = ran.responses[request];
  return response.status == 0
             ? !response.timed_out
             : ran.replies[request].outcome == Outcome::error && response.status != 401;
}

// The places of the columns in which two tables of as many rows have different values.
template <class Rows>
std::vector<std::size_t> differing_columns(const Rows& one, const Rows& other) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0;
       one.size() == other.size() && !one.empty() && column < one.begin()->size(); ++column) {
    const auto values_in = [&](const Rows& rows) {
      std::multiset<std::string> values;
      for (const auto& row : rows) values.insert(row.at(column));
      return values;
    };
    if (values_in(one) != values_in(other)) columns.push_back(column);
  }
  return columns;
}

}  // namespace

SerialOutcomes::SerialOutcomes(Context& context, RaceStage& stage, const Race& race)
    : context_(context), stage_(stage), race_(race), serial_(1), keys_(context.service, race) {}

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
                            ran.replies[1].outcome == seckill::Outcome::refused;
  if (has_sold_out && ran.responses[1].status != 429) context_.sold_out_reply = ran.responses[1];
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

SerialOutcomes::Outcome SerialOutcomes::outcome_of(const RanSchedule& ran,
                                                   const Lineup& lineup) const {
  const auto& requests = lineup.requests;
  Outcome outcome;
  outcome.was_on_one_node = lineup.is_on_one_node;
  outcome.pause = lineup.pause;
  if (const auto& entries = ran.log.entries; !entries.empty())
    outcome.length = entries.back().at - entries.front().at;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (ran.succeeded(i)) outcome.successes.insert(requests[i]);
    if (!race_.is_discovered()) continue;
    if (auto writes = writes_of(ran.log, static_cast<int>(i)); !writes.empty())
      outcome.writes[requests[i]] = std::move(writes);
    const auto& response = ran.responses[i];
    outcome.replies[requests[i]] = std::to_string(response.status) +
                                   pattern_of(header_in(response.headers, "Location").value_or("") +
                                              response.body.substr(0, 2000));
  }
  for (const auto& entry : ran.log.entries) {
    const auto* call = entry.ran() ? entry.ran()->call.get() : nullptr;
    if (call && call->sent.store == Store::stub && call->effect.has_written &&
        entry.request != no_request)
      ++outcome.stub_calls[call->sent.target];
  }
  context_.state.with_remembered_tables(
      [&](SqlSnapshot& tables) { outcome.tables = tables.changed_rows(); });
  // A timer's writes, such as a heartbeat's, come when they will.
  Footprint changed;
  for (const auto& entry : ran.log.entries) {
    if (entry.ran() && entry.request != no_request) changed.add(entry.ran()->call->effect.changed);
  }
  std::erase_if(outcome.tables,
                [&](const auto& row) { return !reads_of(row.first).conflicts_with(changed); });
  outcome.keys = KeyValues::changes_by(ran.log, context_.locks, context_.running.stores());
  return outcome;
}

bool SerialOutcomes::leaves_out(const std::string& table) const {
  const auto& database = context_.service.database;
  return std::ranges::count(race_.ignored, table) > 0 ||
         (database && std::ranges::count(database->ignore, lower(table), lower) > 0);
}

// What a request has changed for good, apart from its locks and what is left out.
std::vector<Difference::Part> SerialOutcomes::writes_of(const ScheduleLog& log, int request) const {
  using Kind = Difference::Part::Kind;
  const auto locks = locks_in(log, context_.locks);
  std::vector<Difference::Part> parts;
  for (const auto& entry : log.entries) {
    const auto* ran = entry.ran();
    if (!ran || entry.request != request || !ran->was_kept || !ran->call->effect.has_written ||
        ran->call->effect.only_renewed)
      continue;
    const auto& sent = ran->call->sent;
    if (sent.store == Store::stub || sent.store == Store::broker)
      parts.push_back({Kind::stub_calls, sent.target});
    if (sent.store == Store::sql && !leaves_out(sent.effect.table))
      parts.push_back({Kind::rows, sent.effect.table});
    for (const auto& [key, change, was_changed] : ran->call->keys) {
      const RedisKey named{key.first, without_random_parts(key.second)};
      if (was_changed && !locks.contains(key) && !keys_.is_ignored(named))
        parts.push_back({Kind::key, named.second});
    }
  }
  return parts;
}

Footprint SerialOutcomes::reads_of(const std::string& table) const {
  return context_.running.database()->reads_of("select * from " + table);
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

std::vector<std::string> SerialOutcomes::varying_columns() const {
  auto names = keys_.varying();
  for (const auto& [table, column] : generated_)
    names.push_back(fmt::format("{}.{}", table, column));
  return names;
}

bool SerialOutcomes::compares_no_change() {
  return std::ranges::all_of(serial_,
                             [&](const auto& one) { return has_same_state(one.second, {}); });
}

bool SerialOutcomes::has_same_state(const Outcome& one, const Outcome& other) {
  return one.stub_calls == other.stub_calls && differing_tables(one, other).empty() &&
         keys_.differing(one.keys, other.keys).empty();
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
void SerialOutcomes::run_again(const std::vector<int>& order, const Outcome& first) {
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
    note_differences(first, again);
    keys_.note_differences(first.keys, again.keys);
    serial_.emplace_back(order, again);
    return;
  }
}

void SerialOutcomes::note_differences(const Outcome& one, const Outcome& other) {
  for (const auto& [table, changed] : one.tables) {
    const auto& rows = changed.added;
    const auto twin = other.tables.find(table);
    if (twin == other.tables.end()) continue;
    for (const auto column : differing_columns(rows.rows, twin->second.added.rows))
      generated_.emplace(table, rows.columns[column].name);
  }
}

bool SerialOutcomes::is_ignored(const std::string& table, const SqlRows::Column& column) const {
  const auto is_named = [&](const std::string& name) {
    return lower(name) == lower(table + "." + column.name);
  };
  return std::ranges::any_of(race_.ignored, is_named) ||
         (context_.service.database &&
          std::ranges::any_of(context_.service.database->ignore, is_named));
}

void SerialOutcomes::add_rows(Rows& rows, const std::string& table, const SqlRows& more) const {
  for (auto row : more.rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const auto& its = more.columns[column];
      // Whether a time or an id has been set at all is no matter of chance.
      const bool varies = its.is_time || generated_.contains({table, its.name});
      if (is_ignored(table, its) || (varies && row[column] != "NULL")) row[column] = "*";
    }
    rows.insert(std::move(row));
  }
}

std::vector<Difference::Part> SerialOutcomes::differing_tables(const Outcome& one,
                                                               const Outcome& other) {
  std::set<std::string> changed;
  for (const auto* outcome : {&one, &other}) {
    for (const auto& [table, rows] : outcome->tables) changed.insert(table);
  }
  std::vector<Difference::Part> differing;
  for (const auto& table : changed) {
    // What one has removed, the other must have removed too, or else it counts as one more there.
    std::array<Rows, 2> sides;
    for (std::size_t side = 0; const auto* outcome : {&one, &other}) {
      if (const auto its = outcome->tables.find(table); its != outcome->tables.end()) {
        add_rows(sides.at(side), table, its->second.added);
        add_rows(sides.at(1 - side), table, its->second.removed);
      }
      ++side;
    }
    if (leaves_out(table) || sides[0] == sides[1]) continue;
    const auto& rows = (one.tables.contains(table) ? one : other).tables.at(table);
    const auto& columns = (rows.added.rows.empty() ? rows.removed : rows.added).columns;
    const auto places = differing_columns(sides[0], sides[1]);
    if (places.empty()) differing.push_back({Difference::Part::Kind::rows, table});
    for (const auto place : places)
      differing.push_back({Difference::Part::Kind::column, table + "." + columns.at(place).name});
  }
  return differing;
}

// No rule says which recorded replies are refusals, and many of those are a 200 or a 302. So a
// request that wrote nothing may have been refused. One that wrote, where in the serial run it
// wrote nothing and got another reply, was let through. A GET may fill a cache, and say so.
bool SerialOutcomes::has_same_successes(const Outcome& raced, const Outcome& serial) const {
  if (!race_.is_discovered()) return raced.successes == serial.successes;
  const auto fits = [&](int request) {
    if (!raced.writes.contains(request)) return true;
    const bool is_get = race_.requests.at(static_cast<std::size_t>(request)).method == "GET";
    return serial.successes.contains(request) &&
           (serial.writes.contains(request) || is_get ||
            raced.replies.at(request) == serial.replies.at(request));
  };
  return std::ranges::includes(raced.successes, serial.successes) &&
         std::ranges::all_of(raced.successes, fits);
}

std::optional<Difference> SerialOutcomes::compare(const Outcome& outcome) {
  Difference nearest{Message("detail.other-successes", {{"who", lanes_of(outcome.successes)}})};
  nearest.is_in_successes = true;
  if (!outcome.writes.empty()) nearest.parts = outcome.writes.rbegin()->second;
  if (outcome.writes.size() > 1 && outcome.successes.size() > 1)
    nearest.text = Message("detail.both-wrote", {{"who", lanes_of(outcome.successes)}});
  nearest.leaves_serial_state =
      race_.is_discovered() && std::ranges::any_of(serial_, [&](const auto& one) {
        return has_same_state(outcome, one.second);
      });
  auto fewest = std::numeric_limits<std::size_t>::max();
  for (const auto& [order, serial] : serial_) {
    if (is_much_longer(serial.pause, outcome.length) || !has_same_successes(outcome, serial))
      continue;
    using Kind = Difference::Part::Kind;
    auto parts = differing_tables(outcome, serial);
    std::vector<Message> names;
    Footprint reads;
    for (const auto& [kind, name] : parts) {
      const auto table = kind == Kind::rows ? name : name.substr(0, name.rfind('.'));
      const auto shown = Message::verbatim(table);
      if (std::ranges::count(names, shown) == 0) names.push_back(shown);
      reads.add(reads_of(table));
    }
    for (const auto& [database, key] : keys_.differing(outcome.keys, serial.keys)) {
      parts.push_back({Kind::key, key});
      names.push_back(Message("detail.key", {{"key", escaped_bytes(key)}}));
      reads.add(RedisStore::reads_of({"GET", key}, database));
    }
    if (outcome.stub_calls != serial.stub_calls) {
      parts.push_back({Kind::stub_calls, StubStore::table});
      names.push_back(Message::verbatim(StubStore::table));
      reads.add(StubStore::table, Footprint::Use::read);
    }
    if (names.empty()) return std::nullopt;
    if (names.size() >= fewest) continue;
    fewest = names.size();
    nearest = {Message("detail.other-state", {{"who", lanes_of(outcome.successes)},
                                              {"names", Message::joined(names, Message("comma"))}}),
               reads, parts};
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
void SerialOutcomes::run_as_slowly_as(const Outcome& outcome) {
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

std::optional<Difference> SerialOutcomes::difference_of(const Outcome& outcome) {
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
