#include "sim/service/run/explainer.h"

#include "sim/service/judge/diagnosis.h"
#include "sim/service/search/event_map.h"
#include "sim/service/wire/sql_parts.h"
#include "store/base/text.h"

namespace seckill::racing {
namespace {

// The last turn in which the schedule left an actor that could have gone on, and that actor.
std::optional<std::pair<std::size_t, std::string>> last_preemption_in(const ScheduleLog& log) {
  std::optional<std::pair<std::size_t, std::string>> found;
  for (std::size_t turn = 1; turn < log.turns.size(); ++turn) {
    const auto& before = log.turns[turn - 1];
    const auto is_its = [&](const Option& option) {
      return option.move.actor == before.move.actor;
    };
    if (log.turns[turn].move.actor != before.move.actor &&
        std::ranges::any_of(before.options_after, is_its))
      found = {turn, before.move.actor};
  }
  return found;
}

// What a write sets, by column. A Redis command is one value.
std::map<std::string, std::string> values_written_by(const Call& call, SqlDialect dialect) {
  if (call.sent.store != Store::sql) return {{"", call.sent.text}};
  std::map<std::string, std::string> values;
  for (const auto& [column, assignment] : RowChange::of(call.sent.text, dialect).assignments) {
    if (!matches(assignment.value, "'?([0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{10}).*"))
      values[column] = assignment.value;
  }
  return values;
}

std::optional<double> number_read_from(const CallResult& result, const std::string& column) {
  for (std::size_t i = 0; i < result.values.size() && i < result.columns.size(); ++i) {
    const auto name = lower(result.columns[i]);
    if (name == column || name.ends_with("_" + column) || result.values.size() == 1)
      return number_in(result.values[i]);
  }
  return std::nullopt;
}

}  // namespace

std::set<std::string> changed_columns_in(const Judged& judged) {
  std::set<std::string> names;
  for (const auto& [kind, name] : judged.unlike_serial.parts) {
    if (kind == Difference::Part::Kind::column)
      names.insert(lower(name.substr(name.rfind('.') + 1)));
  }
  for (const auto& [table, rows] : judged.outcome.tables) {
    for (std::size_t column = 0; column < rows.removed.columns.size(); ++column) {
      const auto is_gone = [&, &added = rows.added.rows](const auto& old) {
        return std::ranges::none_of(
            added, [&](const auto& row) { return row.at(column) == old.at(column); });
      };
      if (!rows.removed.columns[column].is_time && !rows.added.rows.empty() &&
          std::ranges::any_of(rows.removed.rows, is_gone))
        names.insert(lower(rows.removed.columns[column].name));
    }
  }
  return names;
}

std::optional<Judged> Explainer::serial_failure(const Judged& judged, Finding finding) {
  if (finding == Finding::not_serial || finding == Finding::race_error) return std::nullopt;
  auto lineup = Lineup::all_of(race_);
  lineup.is_on_one_node = judged.lineup.is_on_one_node;
  auto order = lineup.requests;
  std::set<std::vector<std::string>> tried;
  do {
    std::vector<std::string> requests;
    for (const int request : order) {
      const auto& spec = race_.requests.at(static_cast<std::size_t>(request));
      requests.push_back(fmt::format("{} {}", kind_of(spec), race_.is_symmetric ? 0 : spec.user));
    }
    if (!tried.insert(requests).second) continue;
    InOrder one_at_a_time(order);
    auto serial = judge_.attempt(lineup, one_at_a_time);
    if (serial && serial->audit.found.contains(finding) &&
        serial->broken_invariants == judged.broken_invariants)
      return serial;
  } while (std::ranges::next_permutation(order).found && has_time());
  return std::nullopt;
}

// Null if it could not be run.
const Judged* Explainer::run_reordered(const Judged& judged, std::size_t turns,
                                       const Switch& where) {
  std::vector<Move> opening;
  auto key = mixed(hash_of({where.actor}),
                   2 * static_cast<unsigned>(where.place) + judged.lineup.is_on_one_node);
  for (const auto& turn : std::span(judged.ran.log.turns).first(turns)) {
    if (!turn.move.actor.empty()) key = mixed(key, hash_of(opening.emplace_back(turn.move)));
  }
  if (!tried_.contains(key) && has_time()) {
    Reordered strategy(std::move(opening), where.actor, where.place);
    tried_[key] = judge_.attempt(judged.lineup, strategy);
  }
  const auto found = tried_.find(key);
  if (found == tried_.end()) return nullptr;
  const auto& result = found->second;
  return result && result->ran.log.trouble == Trouble::none ? &*result : nullptr;
}

// It halves the moves between a switch that comes too early to break the rule, and one that does.
void Explainer::find_pivot(const Judged& judged, Finding finding, const Switch& where,
                           Neighbours& neighbours) {
  const auto& turns = judged.ran.log.turns;
  std::vector<std::size_t> candidates;
  for (auto turn = where.begin; turn < where.end; ++turn) {
    const auto& own = turns[turn];
    const auto conflicts = [&](const Turn& other) {
      return !other.move.actor.empty() && other.move.actor != own.move.actor &&
             other.touched.conflicts_with(own.touched);
    };
    const bool is_of_held_side =
        (own.move.actor == where.actor) == (where.place == Reordered::Place::last);
    if (own.call && is_of_held_side && std::ranges::any_of(turns, conflicts))
      candidates.push_back(turn);
  }
  // The switch comes after so many of the candidates.
  std::map<std::size_t, const Judged*> runs;
  const auto fails_after = [&](std::size_t count) {
    const auto* run = runs[count] =
        run_reordered(judged, count == 0 ? candidates.front() : candidates[count - 1] + 1, where);
    return run && run->audit.found.contains(finding);
  };
  std::size_t passes = 0, fails = candidates.size();
  if (candidates.empty()) return;
  while (fails - passes > 1) {
    const auto middle = (passes + fails) / 2;
    (fails_after(middle) ? fails : passes) = middle;
  }
  if (!fails_after(fails) || fails_after(passes) || !runs[passes]) return;
  neighbours.pivots.push_back(turns[candidates[fails - 1]].call);
  neighbours.passing.push_back(runs[passes]->ran.log);
  neighbours.failing.push_back(runs[fails]->ran.log);
}

// First we move the switch away from the preempted actor, and then the switch back to it.
Neighbours Explainer::neighbours_of(const Judged& judged, Finding finding) {
  Neighbours neighbours;
  const auto& turns = judged.ran.log.turns;
  const auto preemption = last_preemption_in(judged.ran.log);
  if (!preemption) return neighbours;
  const auto& [turn, actor] = *preemption;
  auto back = turn;
  while (back < turns.size() && turns[back].move.actor != actor) ++back;
  find_pivot(judged, finding, {0, turn, actor, Reordered::Place::last}, neighbours);
  find_pivot(judged, finding, {turn, back, actor, Reordered::Place::first}, neighbours);
  return neighbours;
}

// The request runs alone, with one more or one less in what it is to read.
bool Explainer::follows_nudge(const Judged& judged, const PlacedCall& read,
                              const PlacedCall& write) {
  const auto dialect =
      context_.service.database ? context_.service.database->dialect : SqlDialect::postgres;
  const auto change = RowChange::of(write.call.sent.text, dialect);
  std::map<std::string, std::string> columns;  // to their names as the statement spells them
  for (const auto& [column, assignment] : change.assignments) {
    const auto written = number_in(assignment.value),
               seen = number_read_from(read.call.result, column);
    if (written && seen && written != seen &&
        values_written_by(write.call, dialect).contains(column))
      columns[column] = assignment.target;
  }
  if (write.is_redis() && read.is_redis() && to_number(read.call.result.reply) &&
      !read.call.keys.empty())
    columns[""] = "";
  if (columns.empty() || write.entry.request == no_request) return false;
  const auto nudge_by = [&](int step) {
    const auto& [column, target] = *columns.begin();
    if (write.is_sql()) {
      context_.state.query(
          {fmt::format("{0} {1} = {1} + ({2}) {3}", change.head, target, step, change.condition)});
    } else {
      const auto& [database, key] = read.call.keys.front().key;
      context_.running.redis().admin(database).call({"INCRBY", key, std::to_string(step)});
    }
  };
  const auto writes_another_value = [&](const LogEntry& entry) {
    const auto& column = columns.begin()->first;
    return entry.ran() && entry.ran()->call->form == write.call.form &&
           values_written_by(*entry.ran()->call, dialect)[column] !=
               values_written_by(write.call, dialect)[column];
  };
  return std::ranges::any_of(std::array{1, -1}, [&](int step) {
    stage_.before_next_schedule = [&] { nudge_by(step); };
    Serial alone;
    const Lineup lineup{
        .requests = {judged.lineup.requests.at(static_cast<std::size_t>(write.entry.request))},
        .is_trial = true};
    try {
      const auto ran = stage_.run(race_, lineup, alone);
      return ran && std::ranges::any_of(ran->log.entries, writes_another_value);
    } catch (const UsageError&) {
      return false;  // A constraint forbids that value.
    }
  });
}

bool Explainer::is_computed(const Judged& judged, const Failure& failure, const PlacedCall& read,
                            const PlacedCall& write) {
  const auto values_in = [&](const ScheduleLog& log) {
    const auto* twin = failure.order.twin_in(log, write);
    return twin ? values_written_by(*twin, failure.dialect.value_or(SqlDialect::postgres))
                : std::map<std::string, std::string>{};
  };
  const auto& [passing, failing, pivots] = failure.neighbours;
  for (std::size_t i = 0; i < passing.size(); ++i) {
    auto fresh = values_in(passing[i]);
    auto again = values_in(failing[i]);
    for (const auto& [column, value] : values_in(judged.ran.log)) {
      // A value with a random part differs in every run, and then only its length tells.
      const bool is_steady = again[column] == value || (again[column].size() == value.size() &&
                                                        fresh[column].size() != value.size());
      if (!fresh[column].empty() && fresh[column] != value && is_steady) return true;
    }
  }
  return follows_nudge(judged, read, write);
}

Footprint Explainer::reads_of_rule(const Judged& judged, Finding finding) const {
  if (finding == Finding::invariant)
    return context_.invariants().reads_of(race_, judged.broken_invariants);
  if (finding == Finding::not_serial) return judged.unlike_serial.reads;
  const auto& spec = context_.service.database;
  Footprint reads;
  if (!spec || !race_.stock) return reads;
  const bool needs_stock = finding != Finding::duplicate_order && finding != Finding::lost_order;
  const auto& query = (needs_stock ? spec->stock : spec->orders).text;
  return query.empty() ? reads
                       : context_.running.database()->reads_of(context_.running.fill(query));
}

Counterexample Explainer::explain(const Judged& found, Finding finding, bool needs_one_node,
                                  bool experiments) {
  auto& running = context_.running;
  experiments = experiments && stage_.restores() && !found.ran.log.has_fault() &&
                finding != Finding::foreign_unlock && finding != Finding::stuck_lock;
  end_of_time_ =
      steady_now() + std::max<Duration>(context_.options.time_limit / 4, std::chrono::seconds(10));
  if (experiments)
    context_.listener.progress(
        0, 0, say("progress.explaining", {{"finding", name_of(finding)}, {"race", race_.name}}));
  const auto serial = experiments ? serial_failure(found, finding) : std::nullopt;
  const auto& judged = serial ? *serial : found;
  const auto& log = judged.ran.log;
  const CallOrder order(log, context_.locks);
  Failure failure{finding, judged.ran, order, race_.stock.has_value()};
  if (context_.service.database) failure.dialect = context_.service.database->dialect;
  failure.rule_reads = reads_of_rule(judged, finding);
  for (const auto& [table, rows] : judged.outcome.tables)
    failure.rows_changed[lower(table.substr(table.find('.') + 1))] += rows.removed.rows.size();
  failure.fails_serially = serial.has_value();
  failure.needs_one_node = needs_one_node && !serial;
  if (experiments && !serial) {
    if (judged.lineup.is_on_one_node && context_.has_consumers) running.use_single_copies(true);
    failure.neighbours = neighbours_of(judged, finding);
    failure.lacked_time = !has_time();
    running.use_single_copies(false);
    failure.is_computed = [&](const PlacedCall& read, const PlacedCall& write) {
      return is_computed(judged, failure, read, write);
    };
  }
  auto [cause, deciding] = diagnosis_of(failure, judged.audit.causes.at(finding));
  for (auto& argument : cause.why.arguments) argument.value = running.redact(argument.value);
  Counterexample example{{finding, race_.name, log.moves(), judged.lineup.is_on_one_node},
                         judged.audit,
                         {},
                         std::move(cause),
                         shown_calls_of(log, deciding, changed_columns_in(judged), running),
                         judged.lineup.requests,
                         failure.is_sale,
                         judged.unlike_serial};
  for (auto& move : example.trace.moves) move.at = running.redact(move.at);
  for (const auto& detail :
       judged.details.contains(finding) ? judged.details.at(finding) : std::vector<Message>{})
    example.details.push_back(running.redact(detail));
  return example;
}

}  // namespace seckill::racing
