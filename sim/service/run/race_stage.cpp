#include "sim/service/run/race_stage.h"

#include <numeric>

#include "sim/history/log.h"
#include "sim/service/faults/saboteur.h"
#include "sim/service/judge/schedule_audit.h"
#include "sim/service/run/idle.h"
#include "sim/service/run/late_buyers.h"
#include "sim/service/search/strategies.h"
#include "sim/service/stores/key_names.h"

namespace seckill::racing {
namespace {

using namespace std::chrono_literals;

constexpr int most_serial_tries = 5;

// The keys that consumers have created. A job queue keeps the work in hand in such a key, and looks
// there now and then for work whose consumer has died.
std::set<RedisKey> kept_by_consumers(const ScheduleLog& log) {
  std::set<RedisKey> keys;
  for (const auto& entry : log.entries) {
    if (!entry.ran() || entry.column == 0) continue;
    for (const auto& reading : entry.ran()->call->keys) {
      if (reading.change.took_key()) keys.insert(reading.key);
    }
  }
  return keys;
}

// The processes of which two copies have been given one message.
std::set<std::string> given_same_message(const ScheduleLog& log) {
  std::set<std::string> processes;
  std::map<std::pair<std::string, std::string>, int> nodes;  // by process and message
  for (const auto& entry : log.entries) {
    const auto* call = entry.ran() ? entry.ran()->call.get() : nullptr;
    if (!call || !call->was_pushed || call->process.empty() || call->effect.item.empty()) continue;
    if (nodes.try_emplace({call->process, call->effect.item}, call->node).first->second !=
        call->node)
      processes.insert(call->process);
  }
  return processes;
}

}  // namespace

std::string kind_of(const RequestSpec& spec) {
  auto kind = fmt::format("{} {} {}", spec.method, spec.path, spec.body);
  for (const auto* values : {&spec.form, &spec.headers}) {
    for (const auto& [name, value] : *values) kind += fmt::format(" {}={}", name, value);
  }
  return kind;
}

std::vector<OrderRow> rows_added(std::vector<OrderRow> now, const std::vector<OrderRow>& earlier) {
  std::multiset<OrderRow> known(earlier.begin(), earlier.end());
  std::erase_if(now, [&](const OrderRow& row) { return !known.extract(row).empty(); });
  return now;
}

Lineup Lineup::all_of(const Race& race) {
  std::vector<int> requests(race.requests.size());
  std::iota(requests.begin(), requests.end(), 0);
  return {requests};
}

SchedulePlan RaceStage::plan_for(const std::vector<Entrant>& entrants, const Lineup& lineup,
                                 bool is_symmetric) const {
  const auto& roster = context_.running.roster();
  SchedulePlan plan{
      .timers = lineup.timers,
      .sees_all_state = context_.running.database() && context_.service.network.allowed.empty(),
      .learns = lineup.learns,
      .is_patient = lineup.is_patient,
      .patience = lineup.is_trial ? 1s : longest_debt,
      .linger = lineup.linger,
      .pause = lineup.pause,
      .outwaits_rival = lineup.outwaits_rival};
  for (const auto& entrant : entrants) {
    SchedulePlan::Request request{kind_of(*entrant.spec), entrant.buyer, entrant.node};
    for (int earlier = 0; const auto& other : plan.requests) {
      if (other.kind == request.kind && (is_symmetric || other.buyer == request.buyer))
        request.starts_after = earlier;
      ++earlier;
    }
    plan.requests.push_back(std::move(request));
  }
  plan.timers.merge(context_.profile.timers_that(Timer::Part::consumes));
  // Only a tick after the request shows whether a timer takes up its work.
  for (std::size_t number = 0; number < context_.profile.habits().timers.size(); ++number) {
    for (const auto& request : plan.requests) {
      if (lineup.learns && !watched_timers_.contains({request.kind, number}))
        plan.timers.insert(number);
    }
  }
  std::erase_if(plan.timers, [&](std::size_t number) {
    return !roster.is_in_use(context_.profile.habits().timers.at(number).node);
  });
  for (int node = roster.nodes() + 1; node <= roster.size(); ++node) {
    if (roster.copies_in_use(node) == 1) plan.lone_processes.insert(node);
  }
  return plan;
}

void RaceStage::execute(RanSchedule& ran, SchedulePlan plan, const Lineup& lineup,
                        Strategy& strategy, const std::function<bool()>& has_done_its_work) {
  auto& running = context_.running;
  const Backlog backlog(running);
  const auto pending = [&] {
    auto queues = backlog.grown();
    if (running.claims() == 0)
      std::erase_if(queues,
                    [&](const RedisKey& key) { return context_.never_emptied.contains(key); });
    return queues;
  };
  LiveSystem system(running, ran.entrants);
  context_.profile.learn_background(system.idle_fetches());
  Saboteur saboteur(system, running, context_.state, context_.sale, context_.locks,
                    context_.leases);
  if (lineup.planted) saboteur.plant(*lineup.planted);
  Engine engine(system, context_.profile.habits(), plan, saboteur);
  const auto& scene = engine.scene();
  plan.is_complete = [&] {
    // The rows may look right while some work is still to be done a second time.
    if (scene.log.has_fault()) return pending().empty() && backlog.deserted().empty();
    for (const auto& [queue, size] : backlog.unsettled()) {
      if (!context_.never_emptied.contains(queue)) return false;
    }
    const bool was_accepted = scene.cast.of(0).state == Progress::State::accepted;
    return !was_accepted || !has_done_its_work || has_done_its_work();
  };
  ran.log = engine.run(strategy);
  saboteur.finish();
  look_after_processes(system, ran.log, lineup);
  ran.responses = system.responses();
  for (std::size_t i = 0; i < ran.entrants.size(); ++i)
    ran.replies.push_back(
        running.judge(ran.responses[i], *ran.entrants[i].spec, ran.entrants[i].node));
  ran.fault_doubt = saboteur.leases().doubt;
  ran.met_lease = saboteur.leases().has_met_lease();
  context_.waited += ran.log.waited;
  if (lineup.learns && ran.succeeded(0) && ran.entrants.size() == 1)
    context_.never_emptied = backlog.grown();
  for (const auto& entry : ran.log.entries) {
    const auto* call = entry.ran() ? entry.ran()->call.get() : nullptr;
    context_.has_consumers = context_.has_consumers || entry.column > 0;
    if (call && call->may_write && call->sent.scope == StoreCall::Scope::indivisible)
      context_.has_unsplit_write = true;
    if (call && call->effect.outlasts_restore) context_.lasting_change = call->label;
  }
  if (!ran.log.has_fault()) return context_.copies_get_same_work.merge(given_same_message(ran.log));
  if (const auto queues = pending(); !queues.empty()) {
    ran.pending_in = escaped_bytes(queues.begin()->second);
    ran.may_come_due = running.claims() > 0 && !saboteur.has_seen_claim();
  }
  note_work_to_come(system, backlog, ran);
}

// A death in a later schedule makes us start the race over. We cannot do so without a restore, and
// a fault that the user did not ask for must not hide a process that dies by itself.
void RaceStage::look_after_processes(LiveSystem& system, const ScheduleLog& log,
                                     const Lineup& lineup) {
  auto& running = context_.running;
  running.check_nodes();
  const bool is_own_fault = lineup.is_trial && log.has_fault();
  if (!restores() || is_own_fault) running.end_excuses();
  if (!restores()) system.restart_nodes();
  auto* broker = running.stores().broker();
  if (!broker) return;
  if (is_own_fault || (running.has_died_late() && !context_.dies_late)) {
    broker->excuse_waiting_messages();
  } else if (log.has_fault() && broker->has_lost_consumers()) {
    context_.state.restart_at_next_restore();
  }
}

// What a fault has left undone, and a consumer may yet take up.
void RaceStage::note_work_to_come(const LiveSystem& system, const Backlog& backlog,
                                  RanSchedule& ran) const {
  auto& running = context_.running;
  for (const auto& key :
       ran.log.missing.empty() ? std::set<RedisKey>{} : kept_by_consumers(ran.log)) {
    if (!system.keys_read_at_start().contains(key) || running.redis().ttl_of(key) != ttl_forever)
      continue;
    ran.pending_in = escaped_bytes(key.second);
    ran.may_come_due = true;
  }
  for (const auto& form : ran.log.missing) {
    const auto* poller = context_.profile.poller_behind(form);
    if (!poller) continue;
    ran.pending_in = context_.profile.table_of(form);
    ran.may_come_due = poller->depends_on_time;
  }
  if (const auto queues = backlog.deserted(); !queues.empty()) {
    ran.pending_in = escaped_bytes(queues.front());
    ran.may_come_due = ran.lacks_consumer = true;
  }
}

void RaceStage::learn_from(RanSchedule& ran, const SchedulePlan& plan, const Lineup& lineup) {
  auto& profile = context_.profile;
  auto& log = ran.log;
  if (lineup.is_trial || lineup.outwaits_rival) return;
  // A timer's call may seem to follow from a move, even twice in a row. Only the idle nodes can
  // show that a surprise is no timer's. One that no move has prompted may also be the request's
  // late work.
  const auto surprises = profile.surprises_in(log);
  const bool may_be_late =
      profile.lacks_last_surprise(log) || std::ranges::any_of(surprises, [&](const auto& side) {
        return log.lessons.unprompted.contains(side.second);
      });
  if ((may_be_late || !surprises.empty()) &&
      listen_for(context_, usual_listening, may_be_late && restores())) {
    log.is_void = true;
    return;
  }
  // A slow timer that we have missed can keep a schedule going.
  const bool has_missed_timer = log.trouble == Trouble::endless && !log.has_fault() && restores() &&
                                !log.lessons.unprompted.empty() &&
                                listen_for(context_, longest_wait_for_rival, false);
  log.is_void = has_missed_timer || !profile.learn_from(log);
  if (!lineup.learns || (log.is_void && restores())) return;
  profile.learn_calls(log, plan);
  for (std::size_t request = 0; request < plan.requests.size(); ++request) {
    for (const auto timer : ran.succeeded(request) ? plan.timers : std::set<std::size_t>{})
      watched_timers_.emplace(plan.requests[request].kind, timer);
  }
}

std::optional<RanSchedule> RaceStage::run(const Race& race, const Lineup& lineup,
                                          Strategy& strategy) {
  const auto hook = std::exchange(before_next_schedule, {});
  if (steady_now() > last_start) throw OutOfTime();
  if (context_.dies_late && context_.running.has_excuses())
    context_.state.restart_at_next_restore();
  const auto from = start(race, lineup.requests);
  if (!from) return std::nullopt;
  if (hook) hook();
  RanSchedule ran{.entrants = {}, .stock_before = from->rows.stock};
  for (const int request : lineup.requests) {
    const auto& spec = race.requests.at(static_cast<std::size_t>(request));
    const int copy = lineup.is_on_one_node ? 1 : request + lineup.first_node;
    ran.entrants.push_back(
        {&spec, spec.user + from->buyer_offset, context_.running.roster().find(spec.to, copy)});
  }
  // An order's row is owed too, however the service comes to write it.
  const auto has_row = [&] {
    return context_.state.read_sale().orders.size() > from->earlier.size();
  };
  const auto keeps_rules = [&, end = std::optional<Duration>()]() mutable {
    if (!end) end = steady_now() + usual_listening;
    return steady_now() > end || context_.invariants().broken_in(race).empty();
  };
  std::function<bool()> has_done_its_work;
  if (lineup.learns && race.stock && restores()) has_done_its_work = has_row;
  if (lineup.learns && !race.stock && lineup.linger > 0s) has_done_its_work = keeps_rules;
  const auto plan = plan_for(ran.entrants, lineup, race.is_symmetric);
  execute(ran, plan, lineup, strategy, has_done_its_work);
  if (context_.running.has_died_late() && !lineup.is_trial &&
      !std::exchange(context_.dies_late, true))
    throw StartOver();
  for (std::size_t i = 0; i < ran.replies.size(); ++i)
    context_.has_accepted = context_.has_accepted || ran.succeeded(i);
  if (race.stock) read_rows(*from, lineup, ran);
  if (ran.log.was_cut_short && !lineup.is_trial)
    context_.gaps.push_back(
        {Gap::Kind::work_owed, Message("doubt.still-polling", {{"race", race.name}})});
  // A consumer that is still at it would carry its work into the next schedule.
  if (ran.log.was_cut_short || ran.log.trouble == Trouble::endless ||
      ran.log.trouble == Trouble::timed_out ||
      (lineup.is_trial && restores() && !ran.pending_in.empty()))
    context_.state.restart_at_next_restore();
  refuse_kept_named_lock(race, ran);
  end(ran);
  learn_from(ran, plan, lineup);
  log_remark([&] {
    const auto& log = ran.log;
    return fmt::format(
        "end of a schedule of {}{}{}{}", race.name, log.is_void ? ", which is void" : "",
        log.trouble == Trouble::none ? "" : ": " + reason_for(log.trouble).english(),
        log.missing.empty() ? "" : fmt::format("; missing: {}", fmt::join(log.missing, ", ")));
  });
  return ran;
}

std::optional<RanSchedule> RaceStage::run_serially(const Race& race, Lineup lineup) {
  lineup.learns = true;
  const auto hook = before_next_schedule;
  std::vector<long> first_statuses;
  for (int tries = 1;; ++tries) {
    Serial one_at_a_time;
    before_next_schedule = hook;
    auto ran = run(race, lineup, one_at_a_time);
    std::vector<long> statuses;
    for (const auto& response : ran ? ran->responses : std::vector<Response>{})
      statuses.push_back(response.status);
    if (tries == 1) first_statuses = statuses;
    if (ran && statuses != first_statuses && !std::exchange(context_.keeps_memory, true))
      throw StartOver();
    if (!ran || !ran->log.is_void || !restores() || tries == most_serial_tries) return ran;
  }
}

RanSchedule RaceStage::run_alone(const Entrant& entrant, Duration linger) {
  RanSchedule ran{{entrant}};
  Serial alone;
  const Lineup lineup{.requests = {0}, .linger = linger};
  execute(ran, plan_for(ran.entrants, lineup, false), lineup, alone, {});
  return ran;
}

void RaceStage::refuse_kept_named_lock(const Race& race, const RanSchedule& ran) {
  auto* database = context_.running.database();
  if (!database || ran.log.trouble != Trouble::none) return;
  std::string kept;
  const auto is_free = [&] { return (kept = database->kept_named_lock()).empty(); };
  if (is_free() || context_.running.await(2s, is_free)) return;
  throw Inconclusive(Message(
      "doubt.database-lock-kept",
      {{"race", race.name},
       {"when", ran.log.has_fault() ? Message("reason.after-fault") : Message::verbatim("")},
       {"lock", kept}}));
}

// We do not see the calls on a database that is not ours, so there only its rows show when the work
// is done.
void RaceStage::read_rows(const Start& from, const Lineup& lineup, RanSchedule& ran) {
  const auto promises = promises_in(ran, context_.running);
  const auto is_complete = [&](const SaleRows& rows) {
    return all_have_rows(promises, rows_added(rows.orders, from.earlier)) &&
           std::ssize(rows.orders) + rows.stock == std::ssize(from.rows.orders) + from.rows.stock;
  };
  const Duration patience = rows_stayed_wrong_ && !lineup.is_patient ? 400ms : 5s;
  ran.rows = context_.state.settle(is_complete, context_.running.database() ? 0s : patience);
  rows_stayed_wrong_ = rows_stayed_wrong_ || !is_complete(ran.rows);
  ran.new_rows = rows_added(ran.rows.orders, from.earlier);
  ran.sells_out_later = !all_have_rows(promises, ran.new_rows) &&
                        excuses_missing_rows(context_, ran.rows.stock, lineup.learns);
  ran.rows.orders = rows_added(ran.rows.orders, from.rows.orders);
}

}  // namespace seckill::racing
