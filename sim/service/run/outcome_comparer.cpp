#include "sim/service/run/outcome_comparer.h"

#include "sim/service/profile/held_locks.h"
#include "sim/service/stores/key_names.h"
#include "store/base/text.h"

namespace seckill::racing {
namespace {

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

Message lanes_of(const std::set<int>& requests) {
  if (requests.empty()) return {"detail.no-request"};
  std::vector<Message> names;
  names.reserve(requests.size());
  for (const int request : requests)
    names.push_back(Message::verbatim(std::string(1, static_cast<char>('A' + request))));
  return Message::joined(names, Message("detail.and"));
}

RaceOutcome OutcomeComparer::outcome_of(const RanSchedule& ran, const Lineup& lineup) const {
  const auto& requests = lineup.requests;
  RaceOutcome outcome;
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

bool OutcomeComparer::leaves_out(const std::string& table) const {
  const auto& database = context_.service.database;
  return std::ranges::count(race_.ignored, table) > 0 ||
         (database && std::ranges::count(database->ignore, lower(table), lower) > 0);
}

// What a request has changed for good, apart from its locks and what is left out.
std::vector<Difference::Part> OutcomeComparer::writes_of(const ScheduleLog& log,
                                                         int request) const {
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

Footprint OutcomeComparer::reads_of(const std::string& table) const {
  return context_.running.database()->reads_of("select * from " + table);
}

std::vector<std::string> OutcomeComparer::varying_columns() const {
  auto names = keys_.varying();
  for (const auto& [table, column] : generated_)
    names.push_back(fmt::format("{}.{}", table, column));
  return names;
}

bool OutcomeComparer::has_same_state(const RaceOutcome& one, const RaceOutcome& other) {
  return one.stub_calls == other.stub_calls && differing_tables(one, other).empty() &&
         keys_.differing(one.keys, other.keys).empty();
}

void OutcomeComparer::note_differences(const RaceOutcome& one, const RaceOutcome& other) {
  keys_.note_differences(one.keys, other.keys);
  for (const auto& [table, changed] : one.tables) {
    const auto& rows = changed.added;
    const auto twin = other.tables.find(table);
    if (twin == other.tables.end()) continue;
    for (const auto column : differing_columns(rows.rows, twin->second.added.rows))
      generated_.emplace(table, rows.columns[column].name);
  }
}

bool OutcomeComparer::is_ignored(const std::string& table, const SqlRows::Column& column) const {
  const auto is_named = [&](const std::string& name) {
    return lower(name) == lower(table + "." + column.name);
  };
  return std::ranges::any_of(race_.ignored, is_named) ||
         (context_.service.database &&
          std::ranges::any_of(context_.service.database->ignore, is_named));
}

void OutcomeComparer::add_rows(Rows& rows, const std::string& table, const SqlRows& more) const {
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

std::vector<Difference::Part> OutcomeComparer::differing_tables(const RaceOutcome& one,
                                                                const RaceOutcome& other) {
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
bool OutcomeComparer::has_same_successes(const RaceOutcome& raced,
                                         const RaceOutcome& serial) const {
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

OutcomeComparer::Distance OutcomeComparer::distance(const RaceOutcome& raced,
                                                    const RaceOutcome& serial) {
  using Kind = Difference::Part::Kind;
  auto parts = differing_tables(raced, serial);
  std::vector<Message> names;
  Footprint reads;
  for (const auto& [kind, name] : parts) {
    const auto table = kind == Kind::rows ? name : name.substr(0, name.rfind('.'));
    const auto shown = Message::verbatim(table);
    if (std::ranges::count(names, shown) == 0) names.push_back(shown);
    reads.add(reads_of(table));
  }
  for (const auto& [database, key] : keys_.differing(raced.keys, serial.keys)) {
    parts.push_back({Kind::key, key});
    names.push_back(Message("detail.key", {{"key", escaped_bytes(key)}}));
    reads.add(RedisStore::reads_of({"GET", key}, database));
  }
  if (raced.stub_calls != serial.stub_calls) {
    parts.push_back({Kind::stub_calls, StubStore::table});
    names.push_back(Message::verbatim(StubStore::table));
    reads.add(StubStore::table, Footprint::Use::read);
  }
  const Message text("detail.other-state", {{"who", lanes_of(raced.successes)},
                                            {"names", Message::joined(names, Message("comma"))}});
  return {names.size(), {text, reads, parts}};
}

}  // namespace seckill::racing
